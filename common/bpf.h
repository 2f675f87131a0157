#ifndef COMMON_BPF_H
#define COMMON_BPF_H

#include <seccomp.h>
#include <stddef.h>

/* clang-format off */
#define ANY			0, { { 0 } }
#define IS(arg, value)		{ arg, SCMP_CMP_EQ, value, 0 }
#define LACKS(arg, bits)	{ arg, SCMP_CMP_MASKED_EQ, bits, 0 }
/* clang-format on */

struct bpf_rule {
	int call;
	unsigned int count;
	struct scmp_arg_cmp only_if[3];
};

/* Each exits if it fails.  A call of a foreign architecture always kills. */
scmp_filter_ctx bpf_new(uint32_t otherwise);
void bpf_add(scmp_filter_ctx filter, uint32_t action,
    const struct bpf_rule *rules, size_t count);
void bpf_print(scmp_filter_ctx filter);

#endif
