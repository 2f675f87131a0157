/*
 * Text of a bounded size, for a model to read.  Unlike a luaL_Buffer it leaves
 * the stack free.  Others' words go in as UTF-8 with no control character.
 */

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "proto.h"
#include "scan.h"
#include "textbuf.h"

/* Pushes the buffer's memory. */
void
textbuf_open(lua_State *L, struct textbuf *out, size_t size)
{
	*out =
	    (struct textbuf){ lua_newuserdatauv(L, size + 1, 0), 0, size, 0 };
	out->text[0] = '\0';
}

void
textbuf_rewind(struct textbuf *out, size_t len)
{
	out->len = len;
	out->text[len] = '\0';
	out->full = 0;
}

/* All or nothing, so that no character is cut. */
void
textbuf_add(struct textbuf *out, struct span text)
{
	if (out->full || out->len + text.len > out->size) {
		out->full = 1;
		return;
	}
	memcpy(out->text + out->len, text.p, text.len);
	textbuf_rewind(out, out->len + text.len);
}

void
textbuf_puts(struct textbuf *out, const char *text)
{
	textbuf_add(out, (struct span){ text, strlen(text) });
}

/* For our own short phrases. */
void
textbuf_printf(struct textbuf *out, const char *format, ...)
{
	char text[256];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	textbuf_puts(out, text);
}

/* About so many bytes of the text, on one line. */
void
textbuf_prose(struct textbuf *out, struct span text, size_t most)
{
	size_t start = out->len, i;
	int len, gap = 0;

	for (i = 0; i < text.len && !out->full; i += len < 0 ? -len : len) {
		len = scan_utf8(text.p + i, text.len - i);
		if (text.p[i] == ' ' || iscntrl((unsigned char)text.p[i])) {
			gap = out->len > start;
			continue;
		}
		if (out->len - start >= most) {
			textbuf_puts(out, "...");
			break;
		}
		textbuf_puts(out, gap ? " " : "");
		textbuf_add(out,
		    len < 0 ? SPAN("?") : (struct span){ text.p + i, len });
		gap = 0;
	}
}

/* About so many bytes of the text, as a Lua string. */
void
textbuf_quote(struct textbuf *out, struct span text, size_t most)
{
	unsigned char c;
	size_t i;
	int len;

	textbuf_puts(out, "\"");
	for (i = 0; i < text.len && i < most; i += len < 0 ? 1 : len) {
		len = scan_utf8(text.p + i, text.len - i);
		if ((c = text.p[i]) == '"' || c == '\\' || c == '\n')
			textbuf_printf(out, "\\%c", c == '\n' ? 'n' : c);
		else if (len < 0 || iscntrl(c))
			textbuf_printf(out, "\\x%02x", c);
		else
			textbuf_add(out, (struct span){ text.p + i, len });
	}
	textbuf_puts(out, i < text.len ? "\"..." : "\"");
}

/* Whether it may follow a dot in Lua. */
int
textbuf_is_name(struct span text)
{
	static const char keywords[][9] = { "and", "break", "do", "else",
		"elseif", "end", "false", "for", "function", "goto", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true",
		"until", "while" };
	size_t i;

	if (text.len == 0 || text.len > TOOL_NAME_MAX ||
	    isdigit((unsigned char)text.p[0]))
		return (0);
	for (i = 0; i < text.len; i++)
		if (!isalnum((unsigned char)text.p[i]) && text.p[i] != '_')
			return (0);
	for (i = 0; i < nitems(keywords); i++)
		if (strlen(keywords[i]) == text.len &&
		    memcmp(keywords[i], text.p, text.len) == 0)
			return (0);
	return (1);
}

/* A key as a table constructor needs it. */
void
textbuf_key(struct textbuf *out, struct span key)
{
	if (textbuf_is_name(key)) {
		textbuf_add(out, key);
		return;
	}
	textbuf_puts(out, "[");
	textbuf_quote(out, key, TOOL_NAME_MAX);
	textbuf_puts(out, "]");
}
