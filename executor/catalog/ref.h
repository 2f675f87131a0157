/* References within one JSON Schema.  Nothing is ever fetched. */

#ifndef REF_H
#define REF_H

#include <lua.h>

#include "buf.h"

/*
 * Pushes what a reference in "schema" names, or nil, and returns its index.
 * The indices are absolute, and "root" is the whole document.  The reference
 * is the text of a Lua string.
 */
int ref_push(lua_State *L, int root, int schema, struct span ref);

#endif
