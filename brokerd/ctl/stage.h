#ifndef STAGE_H
#define STAGE_H

#include "link.h"
#include "tape.h"

/*
 * Starts a private brokerd, makes it as the recorded run found its own, and
 * sends the program: the file of -p, or else the recorded one.
 */
void stage_start(struct link *link, const struct tape *tape,
    const struct options *options);

#endif
