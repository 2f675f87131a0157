#ifndef SOURCE_H
#define SOURCE_H

#include <lua.h>

#include "buf.h"

#define SOURCE_NAME "program" /* as in "program:3: ..." */

int source_load(lua_State *, struct span);
struct span source_text(void);
int source_next_line(struct span *, struct span *);
struct span source_line(struct span, int);

#endif
