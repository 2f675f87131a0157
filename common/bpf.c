/*
 * Compiles a seccomp policy at build time, and prints it as a C initializer.
 * So the launcher and the executor spend no time on it, and link no libseccomp.
 */

#include <linux/filter.h>

#include <err.h>
#include <stdio.h>

#include "bpf.h"

#define FIRST_PRIORITY 255
#define KILLING_API 3 /* the level of libseccomp that can kill a process */

scmp_filter_ctx
bpf_new(uint32_t otherwise)
{
	scmp_filter_ctx filter;

	/*
	 * The filter is not for the kernel that builds it, so that one is not
	 * asked what it can do.  Under an emulator it would not answer.
	 */
	if (seccomp_api_set(KILLING_API) != 0 ||
	    (filter = seccomp_init(otherwise)) == NULL ||
	    seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH,
		SCMP_ACT_KILL_PROCESS) != 0)
		errx(1, "libseccomp cannot make a filter that kills");
	return (filter);
}

/* The filter looks for the first rules first. */
void
bpf_add(scmp_filter_ctx filter, uint32_t action, const struct bpf_rule *rules,
    size_t count)
{
	size_t i;

	for (i = 0; i < count; i++) {
		/* This architecture has no such call. */
		if (rules[i].call < 0)
			continue;
		if (seccomp_syscall_priority(filter, rules[i].call,
			FIRST_PRIORITY - i) != 0 ||
		    seccomp_rule_add_exact_array(filter, action, rules[i].call,
			rules[i].count, rules[i].only_if) != 0)
			errx(1, "libseccomp refuses rule %zu", i + 1);
	}
}

void
bpf_print(scmp_filter_ctx filter)
{
	struct sock_filter insn;
	FILE *program;

	if ((program = tmpfile()) == NULL)
		err(1, "tmpfile");
	if (seccomp_export_bpf(filter, fileno(program)) != 0)
		errx(1, "libseccomp cannot export the filter");
	rewind(program);
	while (fread(&insn, sizeof(insn), 1, program) == 1)
		printf("{ %#x, %u, %u, %#x },\n", insn.code, insn.jt, insn.jf,
		    insn.k);
	if (ferror(program) || fclose(program) == EOF || fflush(stdout) == EOF)
		err(1, "writing the filter");
	seccomp_release(filter);
}
