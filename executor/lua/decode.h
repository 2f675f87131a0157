#ifndef DECODE_H
#define DECODE_H

#include <lua.h>

#include "buf.h"

/* Both push one value, nil for null, or raise. */
void decode_text(lua_State *, struct span);    /* any bytes */
void decode_checked(lua_State *, struct span); /* passed scan_check */

/* As decode_checked, but a bound of 1e999 in a schema is infinity. */
void decode_definitions(lua_State *, struct span);

#endif
