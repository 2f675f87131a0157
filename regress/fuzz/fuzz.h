#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>

#include "buf.h"

#define REQUIRE(fact) ((fact) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #fact))

struct fuzz_target {
	const char *name;
	void (*run)(struct span input);
};

/* Each program has its own list, which ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);
_Noreturn void fuzz_fail(const char *file, int line, const char *fact);
unsigned int fuzz_byte(struct span *input);
struct span fuzz_take(struct span *input, size_t len);
int fuzz_split(struct span *input, char separator, struct span *part);
int fuzz_same(struct span a, struct span b);
char *fuzz_copy(struct span bytes);
int fuzz_holds(struct span text, const char *part);

void fuzz_date(struct span input);
void fuzz_imsg(struct span input);
void fuzz_judge(struct span input);
void fuzz_scan(struct span input);

#endif
