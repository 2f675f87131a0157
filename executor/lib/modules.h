/* What each part of the library gives lib_open.c to register. */

#ifndef LIB_OPEN_H
#define LIB_OPEN_H

#include <lauxlib.h>

extern const luaL_Reg codec_base64_functions[], codec_hex_functions[],
    codec_url_functions[], csv_functions[], list_functions[],
    object_functions[], order_functions[], regex_functions[],
    string_functions[], time_functions[], unicode_functions[];

int inspect_value(lua_State *);
int number_round(lua_State *);
int number_sum(lua_State *);

#endif
