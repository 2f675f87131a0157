#ifndef SLIP_H
#define SLIP_H

#include <lua.h>

void slip_open(lua_State *L);
void slip_check_result(lua_State *L, int index);

#endif
