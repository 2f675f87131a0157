#ifndef CORO_H
#define CORO_H

#include <lua.h>

void coro_open(lua_State *L);

#endif
