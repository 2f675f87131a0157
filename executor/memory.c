/* The counting allocator.  To pass the limit ends the run, pcall or no. */

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

#include "arena.h"
#include "memory.h"

#define LARGE_BLOCK (128 * 1024)

/*
 * The watchdog counts the holes between blocks too, so garbage is not left to
 * fill the limit: all of it is collected whenever use passes the mark.
 */
static size_t used, limit = SIZE_MAX / 4, mark = SIZE_MAX / 4;

static void (*collect_garbage)(void *thread);
static void (*end_run)(void);

void
memory_init(void (*collect)(void *thread), void (*exhausted)(void))
{
	collect_garbage = collect;
	end_run = exhausted;
	arena_init();
}

/* What malloc takes for a block. */
static inline size_t
memory_cost(size_t size)
{
	return (size <= 24 ? 32 : (size + 8 + 15) & ~(size_t)15);
}

/* As realloc, but NULL also if it would take use past most. */
static inline void *
memory_resize(void *block, size_t old, size_t size, size_t most)
{
	size_t before = block == NULL ? 0 : memory_cost(old), after;

	if (size == 0) {
		used -= before;
		arena_free(block, old);
		return (NULL);
	}
	after = memory_cost(size);
	if (size > limit || (after > before && used + after - before > most))
		return (NULL);
	if (block == NULL)
		block = arena_alloc(size);
	else
		block = arena_resize(block, old, size);
	if (block != NULL)
		used += after - before;
	return (block);
}

/* The second try, after a collection. */
static void *
memory_insist(void *block, size_t old, size_t size)
{
	/* From now on, a large block that is freed goes back to the kernel. */
	(void)mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	(void)mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK);
	if ((block = memory_resize(block, old, size, limit)) == NULL)
		end_run();
	if (used < limit - limit / 8)
		mark = used + (limit - used) / 2;
	else
		mark = limit;
	return (block);
}

/*
 * When it is refused, the guest collects all garbage and asks again.  While it
 * is collecting it may not, but then it can do without.
 */
void *
memory_offer(void *unused, void *block, size_t old, size_t size)
{
	static size_t refused;
	void *result;

	if (size == 0)
		return (memory_resize(block, old, 0, 0));
	if (size == refused)
		result = memory_insist(block, old, size);
	else
		result = memory_resize(block, old, size, mark);
	refused = result == NULL ? size : 0;
	return (result);
}

/* For those that would not ask twice. */
void *
memory_demand(void *thread, void *block, size_t old, size_t size)
{
	void *result = memory_resize(block, old, size, mark);

	if (result != NULL || size == 0)
		return (result);
	collect_garbage(thread);
	return (memory_insist(block, old, size));
}

void
memory_set_limit(size_t bytes)
{
	if (bytes < limit)
		limit = bytes;
	mark = limit / 2;
	arena_set_limit(limit);
}

void *
memory_alloc(void *thread, size_t size)
{
	max_align_t *header;

	if (size > limit)
		end_run();
	size += sizeof(*header);
	header = memory_demand(thread, NULL, 0, size);
	*(size_t *)header = size;
	return (header + 1);
}

void
memory_free(void *block)
{
	max_align_t *header;

	if (block == NULL)
		return;
	header = (max_align_t *)block - 1;
	memory_resize(header, *(size_t *)header, 0, 0);
}

/* It cannot collect here, so the next allocation draws the consequence. */
void
memory_charge(ptrdiff_t bytes)
{
	used += bytes;
}
