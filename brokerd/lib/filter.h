#ifndef FILTER_H
#define FILTER_H

#include <seccomp.h>
#include <stddef.h>

/* One system call that a process may make, if its arguments pass the tests. */
struct filter_rule {
	int call;
	unsigned int count;
	struct scmp_arg_cmp only_if[2];
};

/* clang-format off */
#define ANY		0, { { 0 } }
#define IS(arg, value)	1, { { arg, SCMP_CMP_EQ, value, 0 } }
#define LACKS(arg, bit)	1, { { arg, SCMP_CMP_MASKED_EQ, bit, 0 } }
/* clang-format on */

void filter_confine(const struct filter_rule *rules, size_t count,
    int landlock_flags);

#endif
