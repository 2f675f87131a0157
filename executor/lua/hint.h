#ifndef HINT_H
#define HINT_H

#include <lua.h>

void hint_open(lua_State *L);
void hint_push(lua_State *L, int index, int number, int syntax);

#endif
