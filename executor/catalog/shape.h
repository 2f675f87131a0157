/* The shape of a tool's result: its keys and types, and never a value. */

#ifndef SHAPE_H
#define SHAPE_H

#include <lua.h>

#include "buf.h"

/*
 * Pushes the shape of the decoded value at an index, and returns it.  It is
 * UTF-8 that JSON need not escape, of at most SHAPE_MAX - 2 bytes.  It is
 * empty if the value tells nothing, as null or an empty list does.
 */
struct span shape_push(lua_State *L, int at);

#endif
