/* A stable sort in memory that the run is charged for. */

#ifndef SORT_H
#define SORT_H

#include <lua.h>

/* Below, at or above 0, as the item at place a sorts before or after b. */
typedef int sort_compare(size_t a, size_t b, const void *context);

/* Pushes, and returns, the places from 0 to count - 1 in sorted order. */
size_t *sort_places(lua_State *L, size_t count, sort_compare *compare,
    const void *context);

#endif
