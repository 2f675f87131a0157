#ifndef TOOL_H
#define TOOL_H

#include <lua.h>

#include "wait.h"

void tool_open(lua_State *);
void tool_push_error(lua_State *, struct wait *);

#endif
