#ifndef ZONE_H
#define ZONE_H

#include <lua.h>

#include "buf.h"

/*
 * Pushes the TZif file of a zone such as "Europe/Paris" as a string, and
 * returns 0.  Or pushes the reason why not, and returns -1.  It asks the engine
 * each time, and never yields.
 */
int zone_fetch(lua_State *L, struct span name);

#endif
