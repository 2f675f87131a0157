#ifndef SLIP_H
#define SLIP_H

#include "lex.h"

int slip_is_comment(const struct word *word);

/* Each returns -1, by lex_fail, if it finds a slip. */
int slip_in_word(const struct word *word);
int slip_in_pattern(const struct word *pattern);
int slip_in_glob(const struct word *glob);
int slip_in_list(const struct word *previous, const struct word *next);
int slip_in_path(const struct word *path);

#endif
