#ifndef GUEST_H
#define GUEST_H

#include <lua.h>

int guest_open(lua_State *L);
void guest_seed(lua_State *L, lua_Integer seed);

/* Here, because a json.h would hide json-c's from a fuzz target. */
int json_open(lua_State *L);

#endif
