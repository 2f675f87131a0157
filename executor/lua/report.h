#ifndef REPORT_H
#define REPORT_H

#include <lua.h>

int report_handler(lua_State *);
int report_raise_again(lua_State *);
int report_traceback(lua_State *);
int report_format(lua_State *);

#endif
