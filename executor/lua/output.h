#ifndef OUTPUT_H
#define OUTPUT_H

#include <lua.h>

void output_open(lua_State *);
size_t output_finish(void);

#endif
