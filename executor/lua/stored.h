#ifndef STORED_H
#define STORED_H

#include <lua.h>

#include "buf.h"

void stored_open(lua_State *L);
int stored_push(lua_State *L, const char *name, struct span text,
    struct span args);

#endif
