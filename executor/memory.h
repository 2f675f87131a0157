#ifndef MEMORY_H
#define MEMORY_H

#include <stddef.h>

/*
 * "collect" frees the guest's garbage, on the thread that it is given.
 * "exhausted" ends the run, and does not return.
 */
void memory_init(void (*collect)(void *thread), void (*exhausted)(void));
void memory_set_limit(size_t bytes);

/*
 * Both are realloc for a caller that knows the old size.  The first refuses
 * once, for a guest that then collects its garbage and asks again.  The second
 * collects by itself.
 */
void *memory_offer(void *unused, void *block, size_t old, size_t size);
void *memory_demand(void *thread, void *block, size_t old, size_t size);

/*
 * Memory that counts against the run's limit.  At the limit it collects
 * garbage, which may run finalizers, and then ends the run: it never returns
 * NULL and never raises.  Scratch space that an error in the guest could leak
 * is better made by the guest, which is counted too.
 */
void *memory_alloc(void *thread, size_t size);
void memory_free(void *block);

/* Counts a change in what malloc holds for the run by other ways. */
void memory_charge(ptrdiff_t bytes);

#endif
