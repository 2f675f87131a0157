/* Registers the library.  Every executor pays for this, so it does no more. */

#include "buf.h"
#include "library.h"
#include "modules.h"

static const struct {
	const char *name;
	const luaL_Reg *functions;
} modules[] = {
	{ LUA_GNAME, inspect_functions },
	{ LUA_GNAME, paginate_functions },
	{ "base64", base64_functions },
	{ "csv", csv_functions },
	{ "hex", hex_functions },
	{ "math", math_functions },
	{ "regex", regex_functions },
	{ "string", string_functions },
	{ "table", table_list_functions },
	{ "table", table_object_functions },
	{ "table", table_order_functions },
	{ "table", table_stats_functions },
	{ "time", time_functions },
	{ "url", url_functions },
	{ "utf8", utf8_functions },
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
