/*
 * A stable merge sort.  qsort is not stable, and takes memory that no limit
 * counts.
 */

#include "access.h"
#include "sort.h"

struct sorter {
	sort_compare *compare;
	const void *context;
	size_t *from, *to;
};

/* Merges the sorted runs that start at left and at middle. */
static void
sort_merge(const struct sorter *s, size_t left, size_t middle, size_t end)
{
	size_t right = middle, at = left;

	while (left < middle && right < end) {
		if (s->compare(s->from[left], s->from[right], s->context) <= 0)
			s->to[at++] = s->from[left++];
		else
			s->to[at++] = s->from[right++];
	}
	while (left < middle)
		s->to[at++] = s->from[left++];
	while (right < end)
		s->to[at++] = s->from[right++];
}

size_t *
sort_places(lua_State *L, size_t count, sort_compare *compare,
    const void *context)
{
	struct sorter s = { compare, context, NULL, NULL };
	size_t *swap, run, i, middle, end;

	s.from = access_scratch(L, count, 2 * sizeof(*s.from));
	s.to = s.from + count;
	for (i = 0; i < count; i++)
		s.from[i] = i;
	for (run = 1; run < count; run *= 2) {
		for (i = 0; i < count; i = end) {
			middle = count - i < run ? count : i + run;
			end = count - middle < run ? count : middle + run;
			sort_merge(&s, i, middle, end);
		}
		swap = s.from;
		s.from = s.to;
		s.to = swap;
	}
	return (s.from);
}
