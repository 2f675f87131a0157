/* Finds a character of a string by its position, without reading up to it. */

#ifndef UTF8_INDEX_H
#define UTF8_INDEX_H

#include <lua.h>

#include "buf.h"

struct utf8_index {
	struct span text;
	size_t count;	  /* of characters */
	size_t offsets[]; /* of evenly spaced ones */
};

/* Pushes the index of an argument, or raises if that is not UTF-8. */
const struct utf8_index *utf8_index_push(lua_State *L, int arg);

/* The bytes before a character, which counts from 0 up to index->count. */
size_t utf8_index_offset(const struct utf8_index *index, size_t character);

#endif
