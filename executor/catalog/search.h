/* The answer to a search among the tools and the library. */

#ifndef SEARCH_H
#define SEARCH_H

#include <lua.h>

/* A Lua function that takes a query, and returns a string. */
int search_answer(lua_State *L);

#endif
