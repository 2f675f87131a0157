#ifndef ARENA_H
#define ARENA_H

#include <stddef.h>

void arena_init(void);
void arena_prime(void);
void arena_set_limit(size_t bytes);

/* As malloc, realloc and free, for a caller that knows each block's size. */
void *arena_alloc(size_t size);
void *arena_resize(void *block, size_t old, size_t size);
void arena_free(void *block, size_t size);

#endif
