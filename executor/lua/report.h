#ifndef REPORT_H
#define REPORT_H

#include <lua.h>

#include "buf.h"

int report_handler(lua_State *L);
void report_blame_call(lua_State *L, int error, struct span args);
void report_blame_item(lua_State *L, int error, int list, lua_Integer position);
int report_raise_again(lua_State *L);
void report_push_brief(lua_State *L, int error);
int report_traceback(lua_State *L);
int report_format(lua_State *L);

#endif
