/* Checks a tool's arguments against its JSON Schema. */

#ifndef SCHEMA_H
#define SCHEMA_H

#include <lua.h>

#include "path.h"

/* Indices are absolute. */
int schema_wants_object(lua_State *L, int root, const struct path *path);
int schema_check(lua_State *L, int root, int value);

#endif
