/* The prompt that tells a model about the dialect and the tools. */

#ifndef DESCRIBE_H
#define DESCRIBE_H

#include <lua.h>

/* A Lua function that takes the message limit, and returns a string. */
int describe_prompt(lua_State *L);

#endif
