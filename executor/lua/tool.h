#ifndef TOOL_H
#define TOOL_H

#include <lua.h>

#include "answer.h"

void tool_open(lua_State *L);
#define tool_push_error answer_push_error

#endif
