/*
 * A quick home for a run's first few megabytes; malloc has all the rest.  Every
 * run starts on fresh memory, so page faults are a large part of its time.  The
 * arena's first part is for small blocks.  A run that outgrows it goes on in
 * the second part, which has huge pages where the kernel allows, and takes
 * blocks of any size.
 */

#include <sys/mman.h>

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "arena.h"

#define GRAIN 16 /* as malloc aligns */
#define SMALL_MAX 512
#define SHORT_RUN 2048 /* bytes that it takes, of the arena and of malloc */
#define HUGE_PAGE (2 << 20)
#define FIRST_PART (384 << 10)
#define SECOND_PART (2 * HUGE_PAGE)

/*
 * A freed block is used again only if it is small, and only for its own size.
 * So the arena may lie idle beside a full heap, and below this limit that could
 * alarm the watchdog.
 */
#define LIMIT_FOR_SECOND_PART (64 << 20)

struct free_block {
	struct free_block *next;
};

static char space[FIRST_PART + SECOND_PART + HUGE_PAGE];
static char *second_part, *unused, *end;
static struct free_block *free_blocks[SMALL_MAX / GRAIN + 1];

/* Before the lock-down. */
void
arena_init(void)
{
	second_part = space + FIRST_PART;
	second_part += HUGE_PAGE - (uintptr_t)second_part % HUGE_PAGE;
	unused = second_part - FIRST_PART;
	end = second_part;
	/* If this fails, the pages are of the usual size. */
	(void)madvise(second_part, SECOND_PART, MADV_HUGEPAGE);
}

/* Takes the page faults that a short run would, while nobody waits. */
void
arena_prime(void)
{
	void *block;

	explicit_bzero(unused, SHORT_RUN);
	if ((block = malloc(SHORT_RUN)) != NULL)
		explicit_bzero(block, SHORT_RUN);
	free(block);
}

void
arena_set_limit(size_t bytes)
{
	if (bytes >= LIMIT_FOR_SECOND_PART)
		end = second_part + SECOND_PART;
}

static inline size_t
arena_grains(size_t size)
{
	return ((size + GRAIN - 1) / GRAIN);
}

static inline int
arena_holds(const void *block)
{
	return ((uintptr_t)block - (uintptr_t)space < sizeof(space));
}

static inline void *
arena_cut(size_t size)
{
	char *fresh = unused;

	if ((size_t)(end - unused) < arena_grains(size) * GRAIN)
		return (malloc(size));
	unused += arena_grains(size) * GRAIN;
	return (fresh);
}

static void *
arena_alloc_large(size_t size)
{
	if (size > HUGE_PAGE)
		return (malloc(size));
	if (unused < second_part && size > FIRST_PART && end > second_part)
		unused = second_part;
	return (unused < second_part ? malloc(size) : arena_cut(size));
}

void *
arena_alloc(size_t size)
{
	struct free_block *reused;

	if (size > SMALL_MAX)
		return (arena_alloc_large(size));
	if ((reused = free_blocks[arena_grains(size)]) == NULL)
		return (arena_cut(size));
	free_blocks[arena_grains(size)] = reused->next;
	return (reused);
}

void
arena_free(void *block, size_t size)
{
	struct free_block *freed = block;

	if (!arena_holds(block))
		free(block);
	else if (size <= SMALL_MAX) {
		freed->next = free_blocks[arena_grains(size)];
		free_blocks[arena_grains(size)] = freed;
	}
}

void *
arena_resize(void *block, size_t old, size_t size)
{
	void *moved;

	if (!arena_holds(block))
		return (realloc(block, size));
	if (arena_grains(size) == arena_grains(old))
		return (block);
	if ((moved = arena_alloc(size)) == NULL)
		return (NULL);
	memcpy(moved, block, old < size ? old : size);
	arena_free(block, old);
	return (moved);
}
