#ifndef TOOL_H
#define TOOL_H

#include <lua.h>

void tool_open(lua_State *L);

#endif
