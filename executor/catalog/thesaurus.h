/* The words of computing and of office work that stand for one another. */

#ifndef THESAURUS_H
#define THESAURUS_H

#include "word.h"

#define THESAURUS_SAME 0.95F /* the weight of a mere spelling */

/* One stem, or two in a row.  "before" is empty if there is one. */
struct phrase {
	struct word before, last;
};

/* Told that a phrase can be said as another, with a weight from 0 to 1. */
typedef void thesaurus_visitor(const struct phrase *phrase,
    const struct phrase *other, float weight, void *context);

void thesaurus_visit(thesaurus_visitor *visitor, void *context);

#endif
