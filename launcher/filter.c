/*
 * Puts the launcher, and so all its children, under the policy of mkfilter.c.
 */

#include <sys/prctl.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "buf.h"
#include "confine.h"
#include "filter.h"

static const struct sock_filter filter[] = {
#include "launcher/filter.inc"
};

/* After the launcher's steps, which have set no_new_privs. */
int
filter_install(struct failure *failure)
{
	struct sock_fprog program = { nitems(filter),
		(struct sock_filter *)filter };

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0)
		return (0);
	return (confine_fail(failure, "seccomp", "install a seccomp filter",
	    FAILURE_FIX_SECCOMP));
}
