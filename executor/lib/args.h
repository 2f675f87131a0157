#ifndef LIB_ARGS_H
#define LIB_ARGS_H

#include <lauxlib.h>

#include "buf.h"

_Noreturn void args_fail(lua_State *, const char *, ...);

/* Phrases for a message.  Each may leave values on the stack. */
const char *args_kind(lua_State *, int);
const char *args_sample(lua_State *, struct span);
const char *args_keys(lua_State *, int);

struct span args_text(lua_State *, int);
struct span args_utf8(lua_State *, int);
void args_table(lua_State *, int);
void args_options(lua_State *, int, const char *const[]);

#endif
