/* Text of a bounded size, for a model to read. */

#ifndef TEXTBUF_H
#define TEXTBUF_H

#include <lua.h>

#include "buf.h"

struct textbuf {
	char *text; /* ends in a NUL */
	size_t len, size;
	int full; /* something did not fit, and all later text is dropped */
};

void textbuf_open(lua_State *L, struct textbuf *out, size_t size);
void textbuf_rewind(struct textbuf *out, size_t len);
void textbuf_add(struct textbuf *out, struct span text);
void textbuf_puts(struct textbuf *out, const char *text);
void textbuf_printf(struct textbuf *out, const char *format, ...)
    PRINTFLIKE(2, 3);
void textbuf_prose(struct textbuf *out, struct span text, size_t most);
void textbuf_quote(struct textbuf *out, struct span text, size_t most);
void textbuf_key(struct textbuf *out, struct span key);
int textbuf_is_name(struct span text);

#endif
