#ifndef LIB_SAME_H
#define LIB_SAME_H

#include <lua.h>

int same_open(lua_State *);
lua_Integer same_number(lua_State *, int, int);

#endif
