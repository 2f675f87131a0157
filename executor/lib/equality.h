/* Equality of Lua values by what is in them. */

#ifndef EQUALITY_H
#define EQUALITY_H

#include <lua.h>

int equality_open(lua_State *L);

/* Equal values get the same number.  "memory" is from equality_open. */
lua_Integer equality_number(lua_State *L, int memory, int at);

#endif
