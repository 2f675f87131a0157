#ifndef HEAP_H
#define HEAP_H

#include <lua.h>

lua_State *heap_new_state(void);

#endif
