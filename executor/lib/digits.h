/* Bytes as digits and back. */

#ifndef DIGITS_H
#define DIGITS_H

#include <lauxlib.h>

#include "buf.h"

int digits_hex_value(unsigned char c); /* or -1 */
void digits_add_hex(luaL_Buffer *out, unsigned char byte, const char *alphabet);

/*
 * Pushes the bytes of a text whose digits have "width" bits each, and returns
 * 1.  White space is skipped.  value_of gives -1 for what is no digit.
 */
int digits_decode(lua_State *L, struct span text,
    int (*value_of)(unsigned char digit), unsigned int width);

#endif
