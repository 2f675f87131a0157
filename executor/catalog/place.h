/* What a JSON Schema says of one place in a value.  Indices are absolute. */

#ifndef PLACE_H
#define PLACE_H

#include <lua.h>

#include "path.h"

/*
 * Whether it says object there, and not array.  The whole value, if its index
 * is not 0, decides between the schema's branches.
 */
int place_wants_object(lua_State *L, int root, int value,
    const struct path *path);

int place_has_default(lua_State *L, int root, const struct path *path);

#endif
