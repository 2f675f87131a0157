#ifndef SCHEMA_H
#define SCHEMA_H

#include <lua.h>

#include "path.h"

/* Indices are absolute. */
int schema_wants_object(lua_State *, int, const struct path *);
int schema_check(lua_State *, int, int);

#endif
