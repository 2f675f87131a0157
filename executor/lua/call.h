#ifndef CALL_H
#define CALL_H

#include <lua.h>

/* What a call does when its tool fails. */
enum call_manner {
	CALL_RETURNS_ERROR,
	CALL_RAISES
};

/* The stack holds a name, arguments and options.  Return what this returns. */
int call_start(lua_State *L, enum call_manner manner);

#endif
