#ifndef ANSWER_H
#define ANSWER_H

#include <lua.h>

#include "wait.h"

int answer_take(lua_State *L, struct wait *w);
void answer_push_error(lua_State *L, struct wait *w);
void answer_make_error(lua_State *L, enum error_code code);

#endif
