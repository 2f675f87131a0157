/* The helpers for data work that a program finds beside Lua's own library. */

#ifndef LIBRARY_H
#define LIBRARY_H

#include <lua.h>

/* Once, before the lock-down; string, table, math and utf8 must be open. */
void library_open(lua_State *L);

#endif
