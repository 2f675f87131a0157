/* What the forms of one word have in common. */

#ifndef STEM_H
#define STEM_H

#include "word.h"

void stem_word(struct word *word);
int stem_is_plural(const struct word *word);

/* From 0 to 1: how likely it is that two different stems are related. */
float stem_likeness(const struct word *asked, const struct word *found);

#endif
