#ifndef PATH_H
#define PATH_H

#include <lua.h>

#include "buf.h"

/* A place in a value, as a list on the C stack from there up to the root. */
struct path {
	const struct path *up; /* NULL at the root, whose key is its name */
	struct span key;       /* absent for an element of an array */
	lua_Integer index;
};

const char *path_push(lua_State *L, const struct path *path);

#endif
