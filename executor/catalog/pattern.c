/* Matches a schema's pattern by PCRE2, in a fixed arena and bounded steps. */

#define PCRE2_CODE_UNIT_WIDTH 8

#include <pcre2.h>

#include "pattern.h"

#define ARENA_BYTES (128 * 1024)
#define PATTERN_STEPS 10000

static max_align_t arena[ARENA_BYTES / sizeof(max_align_t)];

static void *
pattern_alloc(size_t size, void *context)
{
	size_t *used = context, start = *used;
	size_t units = size / sizeof(arena[0]) + 1;

	if (units > nitems(arena) - start)
		return (NULL);
	*used += units;
	return (&arena[start]);
}

/* Each match starts with the whole arena. */
static void
pattern_free(void *block, void *context)
{
}

int
pattern_fits(struct span pattern, struct span text)
{
	pcre2_general_context *general;
	pcre2_compile_context *compile;
	pcre2_match_context *match;
	pcre2_match_data *data;
	pcre2_code *code;
	PCRE2_SIZE offset;
	size_t used = 0;
	int error;

	/* The arena is far larger than these four. */
	general =
	    pcre2_general_context_create(pattern_alloc, pattern_free, &used);
	compile = pcre2_compile_context_create(general);
	match = pcre2_match_context_create(general);
	data = pcre2_match_data_create(1, general);
	pcre2_set_match_limit(match, PATTERN_STEPS);
	code = pcre2_compile((PCRE2_SPTR)pattern.p, pattern.len,
	    PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_NEVER_BACKSLASH_C, &error,
	    &offset, compile);
	if (code == NULL)
		return (0);
	return (pcre2_match(code, (PCRE2_SPTR)text.p, text.len, 0, 0, data,
		    match) >= 0);
}
