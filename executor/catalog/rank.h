/* Scores tools, and pages of the library, for a query. */

#ifndef RANK_H
#define RANK_H

#include <lua.h>

#include "buf.h"

struct rank;

/* Pushes the memory for so many candidates, whose places count from 0. */
struct rank *rank_open(lua_State *L, struct span query, size_t count);

/* The definition is checked JSON. */
void rank_tool(struct rank *rank, size_t place, struct span name,
    struct span definition);
void rank_page(struct rank *rank, size_t place, struct span names,
    struct span keywords, struct span text);

/* Pushes, and returns, all the places from the best to the worst. */
size_t *rank_finish(lua_State *L, struct rank *rank);

/* After rank_finish.  It is 0 if nothing matched. */
double rank_score(const struct rank *rank, size_t place);

#endif
