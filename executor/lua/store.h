#ifndef STORE_H
#define STORE_H

#include <lua.h>

void store_open(lua_State *L);

#endif
