/* Checks a tool's arguments against its JSON Schema. */

#ifndef SCHEMA_H
#define SCHEMA_H

#include <lua.h>

/*
 * Checks a tool's arguments, which can be encoded.  At -1, pushes the fault.
 * The indices are absolute.
 */
int schema_check(lua_State *L, int root, int value);

#endif
