#ifndef LIB_DATA_H
#define LIB_DATA_H

#include <lauxlib.h>

#include "buf.h"

int data_absent(lua_State *, int);
int data_truthy(lua_State *, int);
int data_is_list(lua_State *, int);
lua_Integer data_tuple_length(lua_State *, int);
int data_equals(lua_State *, int, const char *);
struct span data_string(lua_State *, int);
struct span data_push_text(lua_State *, int);
int data_field(lua_State *, int, const char *);
lua_Integer data_push_keys(lua_State *, int);
void data_add(lua_State *, int);
void data_append(lua_State *, int, struct span);
void data_join(lua_State *, const char *);
void *data_scratch(lua_State *, size_t, size_t);
size_t *data_sort(lua_State *, size_t, int (*)(size_t, size_t, const void *),
    const void *);

#endif
