#ifndef CATALOG_H
#define CATALOG_H

#include <lua.h>

#include "buf.h"

enum catalog_match {
	CATALOG_FOUND,	  /* pushes its definition */
	CATALOG_UNKNOWN,  /* pushes nil: the tools are known, and it is none */
	CATALOG_UNLISTED, /* pushes nil: the client may have it */
	CATALOG_FETCH	  /* pushes the server whose listing is needed first */
};

void catalog_init(lua_State *, struct span, struct span);
enum catalog_match catalog_find(lua_State *, int);
void catalog_add_listing(lua_State *, int, struct span);
void catalog_push_nearest(lua_State *, int);

/*
 * Fetches the listings of all servers at once, and pushes two lists.  First,
 * every known tool, the client's and then each server's, as decoded JSON:
 * {name, description, inputSchema, outputSchema, ...}.  Only name is sure to
 * be there and to be a string; it has its "server." prefix.  inputSchema is
 * set from input_schema or parameters too.  Second, {server, message} for
 * each server that failed.  Returns 1 if there are no other tools, and 0 if
 * the client may serve names that it did not list.
 */
int catalog_push_all(lua_State *);

#endif
