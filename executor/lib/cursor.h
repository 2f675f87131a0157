/* Takes small pieces from the start of a text. */

#ifndef CURSOR_H
#define CURSOR_H

#include "buf.h"

/* Takes one of the characters and returns it, or returns 0. */
int cursor_accept(struct span *text, const char *any);

/* Takes just these bytes, or returns 0. */
int cursor_literal(struct span *text, const char *literal);

void cursor_skip(struct span *text, const char *any);
void cursor_advance(struct span *text, size_t len);

/* A number of at least and at most so many digits, up to 9.  Else -1. */
int cursor_number(struct span *text, int fewest, int most);

/* These take nothing. */
size_t cursor_digits(struct span text);
size_t cursor_letters(struct span text);
struct span cursor_trim(struct span text);

#endif
