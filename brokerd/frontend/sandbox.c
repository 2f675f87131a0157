/* What the frontend may ask of the kernel, beyond the list in lib/filter.c. */

#include <fcntl.h>

#include "buf.h"
#include "filter.h"
#include "sandbox.h"

/* clang-format off */
static const struct filter_rule allowed[] = {
	/* libevent asks whether a TLS connection's socket blocks. */
	{ SCMP_SYS(fcntl),		IS(1, F_GETFL) },
};
/* clang-format on */

void
sandbox_frontend(void)
{
	filter_confine(allowed, nitems(allowed), 0);
}
