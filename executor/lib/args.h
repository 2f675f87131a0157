/* Checks of the library's arguments, and the words of its errors. */

#ifndef ARGS_H
#define ARGS_H

#include <lauxlib.h>

#include "buf.h"

_Noreturn void args_fail(lua_State *L, const char *format, ...);

/* Phrases for a message.  Each may leave values on the stack. */
const char *args_kind(lua_State *L, int at);
const char *args_sample(lua_State *L, struct span text);
const char *args_keys(lua_State *L, int at);

struct span args_text(lua_State *L, int arg);
struct span args_utf8(lua_State *L, int arg);
void args_table(lua_State *L, int arg);
void args_options(lua_State *L, int arg, const char *const names[]);

#endif
