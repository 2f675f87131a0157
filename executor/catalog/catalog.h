/*
 * The tools that a run knows of.  An entry is a table with the strings name,
 * which has its "server." prefix, json, and server if it has one.  A definition
 * is that JSON decoded: {name, description, inputSchema, outputSchema, ...}.
 * Only its name is sure to be there and to be a string.
 */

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

/* "name" and "server" are absolute stack indices here. */
void catalog_init(lua_State *L, struct span tools, struct span servers);
enum catalog_match catalog_find(lua_State *L, int name);
void catalog_add_listing(lua_State *L, int server, struct span text);
void catalog_push_nearest(lua_State *L, int name);

/*
 * Fetches the listings of all servers at once, and pushes two lists.  The first
 * has every known entry, the client's and then each server's.  The second has
 * {server, message} for each server that failed.  Returns 1 if there are no
 * other tools, and 0 if the client may serve names that it did not list.
 */
int catalog_push_all(lua_State *L);

void catalog_push_definition(lua_State *L, int entry);

/* These are empty if there is no such string. */
struct span catalog_member(lua_State *L, int entry, const char *name);
struct span catalog_instructions(lua_State *L, struct span server);

#endif
