#ifndef LIB_SHEET_H
#define LIB_SHEET_H

#include <lua.h>

#include "buf.h"

struct sheet {
	char *text; /* ends in a NUL */
	size_t len, size;
	int full; /* something did not fit, and all later text is dropped */
};

void sheet_open(lua_State *, struct sheet *, size_t);
void sheet_rewind(struct sheet *, size_t);
void sheet_add(struct sheet *, struct span);
void sheet_puts(struct sheet *, const char *);
void sheet_printf(struct sheet *, const char *, ...) PRINTFLIKE(2, 3);
void sheet_prose(struct sheet *, struct span, size_t);
void sheet_quote(struct sheet *, struct span, size_t);
void sheet_key(struct sheet *, struct span);
int sheet_is_name(struct span);

#endif
