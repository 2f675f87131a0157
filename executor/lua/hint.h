#ifndef HINT_H
#define HINT_H

#include <lua.h>

void hint_open(lua_State *);
void hint_push(lua_State *, int, int, int);

#endif
