/*
 * Text of a bounded size, for a model to read.  Unlike a luaL_Buffer it leaves
 * the stack free.  Others' words go in as UTF-8 with no control character.
 */

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "bounded_text.h"
#include "proto.h"
#include "scan.h"

/* Pushes the sheet's memory. */
void
sheet_open(lua_State *L, struct sheet *sheet, size_t size)
{
	*sheet =
	    (struct sheet){ lua_newuserdatauv(L, size + 1, 0), 0, size, 0 };
	sheet->text[0] = '\0';
}

void
sheet_rewind(struct sheet *sheet, size_t len)
{
	sheet->text[sheet->len = len] = '\0';
	sheet->full = 0;
}

/* All or nothing, so that no character is cut. */
void
sheet_add(struct sheet *sheet, struct span text)
{
	if (sheet->full || sheet->len + text.len > sheet->size) {
		sheet->full = 1;
		return;
	}
	memcpy(sheet->text + sheet->len, text.p, text.len);
	sheet_rewind(sheet, sheet->len + text.len);
}

void
sheet_puts(struct sheet *sheet, const char *text)
{
	sheet_add(sheet, (struct span){ text, strlen(text) });
}

/* For our own short phrases. */
void
sheet_printf(struct sheet *sheet, const char *format, ...)
{
	char text[256];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	sheet_puts(sheet, text);
}

/* About so many bytes of the text, on one line. */
void
sheet_prose(struct sheet *sheet, struct span text, size_t most)
{
	size_t start = sheet->len, i;
	int len, gap = 0;

	for (i = 0; i < text.len && !sheet->full; i += len < 0 ? -len : len) {
		len = scan_utf8(text.p + i, text.len - i);
		if (text.p[i] == ' ' || iscntrl((unsigned char)text.p[i])) {
			gap = sheet->len > start;
			continue;
		}
		if (sheet->len - start >= most) {
			sheet_puts(sheet, "...");
			break;
		}
		sheet_puts(sheet, gap ? " " : "");
		sheet_add(sheet,
		    len < 0 ? SPAN("?") : (struct span){ text.p + i, len });
		gap = 0;
	}
}

/* About so many bytes of the text, as a Lua string. */
void
sheet_quote(struct sheet *sheet, struct span text, size_t most)
{
	unsigned char c;
	size_t i;
	int len;

	sheet_puts(sheet, "\"");
	for (i = 0; i < text.len && i < most; i += len < 0 ? 1 : len) {
		len = scan_utf8(text.p + i, text.len - i);
		if ((c = text.p[i]) == '"' || c == '\\' || c == '\n')
			sheet_printf(sheet, "\\%c", c == '\n' ? 'n' : c);
		else if (len < 0 || iscntrl(c))
			sheet_printf(sheet, "\\x%02x", c);
		else
			sheet_add(sheet, (struct span){ text.p + i, len });
	}
	sheet_puts(sheet, i < text.len ? "\"..." : "\"");
}

/* Whether it may follow a dot in Lua. */
int
sheet_is_name(struct span text)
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
sheet_key(struct sheet *sheet, struct span key)
{
	if (sheet_is_name(key)) {
		sheet_add(sheet, key);
		return;
	}
	sheet_puts(sheet, "[");
	sheet_quote(sheet, key, TOOL_NAME_MAX);
	sheet_puts(sheet, "]");
}
