/* The text that tells a model about the dialect and the tools. */

#ifndef DESCRIBE_H
#define DESCRIBE_H

#include <lua.h>

/*
 * Lua functions that return one string.  The first takes the message limit,
 * and the second a query.
 */
int describe_prompt(lua_State *);
int describe_search(lua_State *);

#endif
