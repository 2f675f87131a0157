#ifndef BLANK_H
#define BLANK_H

#include <lua.h>

#include "buf.h"

/* What blank_push writes in place of... */
#define BLANK_KEYWORD "@"    /* a keyword that names a field */
#define BLANK_CUT_SHORT "\1" /* a long string that seems to end too early */

struct span blank_push(lua_State *L, struct span source);

#endif
