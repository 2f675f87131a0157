#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>

#include "buf.h"

#define REQUIRE(fact) ((fact) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #fact))

struct fuzz_target {
	const char *name;
	void (*run)(struct span);
};

/* Each program has its own list, which ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);
_Noreturn void fuzz_fail(const char *, int, const char *);
unsigned int fuzz_byte(struct span *);
struct span fuzz_take(struct span *, size_t);
int fuzz_split(struct span *, char, struct span *);
int fuzz_same(struct span, struct span);
char *fuzz_copy(struct span);
int fuzz_holds(struct span, const char *);

void fuzz_date(struct span);
void fuzz_imsg(struct span);
void fuzz_judge(struct span input);
void fuzz_scan(struct span);

#endif
