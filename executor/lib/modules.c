/* Registers the library.  Every executor pays for this, so it does no more. */

#include "buf.h"
#include "modules.h"
#include "library.h"

static const luaL_Reg global_functions[] = {
	{ "inspect", inspect_value },
	{ NULL, NULL },
};

static const luaL_Reg math_functions[] = {
	{ "round", number_round },
	{ NULL, NULL },
};

static const luaL_Reg sum_functions[] = {
	{ "sum", number_sum },
	{ "sum_by", number_sum },
	{ NULL, NULL },
};

static const struct {
	const char *name;
	const luaL_Reg *functions;
} modules[] = {
	{ LUA_GNAME, global_functions },
	{ "base64", codec_base64_functions },
	{ "csv", csv_functions },
	{ "hex", codec_hex_functions },
	{ "math", math_functions },
	{ "regex", regex_functions },
	{ "string", string_functions },
	{ "table", list_functions },
	{ "table", object_functions },
	{ "table", order_functions },
	{ "table", sum_functions },
	{ "time", time_functions },
	{ "url", codec_url_functions },
	{ "utf8", unicode_functions },
};

void
library_open(lua_State *L)
{
	size_t i;

	lua_pushglobaltable(L);
	for (i = 0; i < nitems(modules); i++) {
		luaL_getsubtable(L, -1, modules[i].name);
		luaL_setfuncs(L, modules[i].functions, 0);
		lua_pop(L, 1);
	}
	lua_pop(L, 1);
}
