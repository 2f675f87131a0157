#ifndef DESCRIBE_SCHEMA_H
#define DESCRIBE_SCHEMA_H

#include <lua.h>

#include "textbuf.h"

#define SIGNATURE_SMALLEST                                   \
	256 /* bytes for a signature, beside the tool's name \
	     */
#define SIGNATURE_LARGEST 8192

void signature_tool_name(struct textbuf *, struct span);
size_t signature_push(lua_State *, int, size_t);

#endif
