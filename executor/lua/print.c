/* print and io.write. */

#include <lauxlib.h>

#include "encode.h"
#include "output.h"
#include "print.h"

/* Writes the arguments from first on, as print does if there are tabs. */
static void
print_values(lua_State *L, enum output stream, int first, int tabs)
{
	int last = lua_gettop(L), i;
	luaL_Buffer text;

	for (i = first; i <= last; i++) {
		if (!tabs && !lua_istable(L, i))
			luaL_checkstring(L, i);
		encode_for_people(L, i);
		lua_replace(L, i);
	}
	luaL_buffinit(L, &text);
	for (i = first; i <= last; i++) {
		if (tabs && i > first)
			luaL_addchar(&text, '\t');
		luaL_addlstring(&text, lua_tostring(L, i), lua_rawlen(L, i));
	}
	if (tabs)
		luaL_addchar(&text, '\n');
	output_write(stream,
	    (struct span){ luaL_buffaddr(&text), luaL_bufflen(&text) });
	/* Lua closes the buffer when the caller returns. */
}

static int
print_line(lua_State *L)
{
	print_values(L, OUTPUT_STDOUT, 1, 1);
	return (0);
}

/* Its upvalues are a file and its stream.  The file may be argument 1 too. */
static int
print_file_write(lua_State *L)
{
	enum output stream = lua_tointeger(L, lua_upvalueindex(2));
	int first = lua_rawequal(L, 1, lua_upvalueindex(1)) ? 2 : 1;

	print_values(L, stream, first, 0);
	lua_pushvalue(L, lua_upvalueindex(1));
	return (1);
}

static int
print_file_flush(lua_State *L)
{
	lua_pushvalue(L, lua_upvalueindex(1));
	return (1);
}

/* Adds a file to the table on top of the stack. */
static void
print_new_file(lua_State *L, const char *name, enum output stream)
{
	static const luaL_Reg methods[] = { { "write", print_file_write },
		{ "flush", print_file_flush }, { "setvbuf", print_file_flush },
		{ NULL, NULL } };

	luaL_newlibtable(L, methods);
	lua_pushvalue(L, -1);
	lua_pushinteger(L, stream);
	luaL_setfuncs(L, methods, 2);
	lua_setfield(L, -2, name);
}

void
print_open(lua_State *L)
{
	lua_register(L, "print", print_line);
	lua_createtable(L, 0, 4);
	print_new_file(L, "stdout", OUTPUT_STDOUT);
	print_new_file(L, "stderr", OUTPUT_STDERR);
	lua_getfield(L, -1, "stdout");
	lua_getfield(L, -1, "write");
	lua_setfield(L, -3, "write");
	lua_getfield(L, -1, "flush");
	lua_setfield(L, -3, "flush");
	lua_pop(L, 1);
	lua_setglobal(L, "io");
}
