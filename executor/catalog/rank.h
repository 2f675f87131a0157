#ifndef DESCRIBE_RANK_H
#define DESCRIBE_RANK_H

#include <lua.h>

#include "buf.h"

lua_Integer rank_push_matches(lua_State *, int, struct span);

#endif
