#ifndef DESCRIBE_SCHEMA_H
#define DESCRIBE_SCHEMA_H

#include <lua.h>

#include "bounded_text.h"

#define SCHEMA_SMALLEST                                      \
	256 /* bytes for a signature, beside the tool's name \
	     */
#define SCHEMA_LARGEST 8192

void schema_tool_name(struct sheet *, struct span);
size_t schema_push_signature(lua_State *, int, size_t);

#endif
