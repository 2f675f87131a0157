#ifndef PRINT_H
#define PRINT_H

#include <lua.h>

void print_open(lua_State *L);

#endif
