#ifndef GUEST_H
#define GUEST_H

#include <lua.h>

int guest_open(lua_State *);
int json_open(lua_State *); /* json.h would hide json-c's from a fuzz target */

#endif
