#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "buf.h"

struct client;

/* Takes the payload of IMSG_PROGRAMS.  -1 if memory is short or it is wrong. */
int programs_stage(struct span payload);
void programs_unstage(void);

/* After the tool servers' commit. */
void programs_commit(void);

/* Writes nothing if there are no programs. */
void programs_write(struct buf *buf, const char *key,
    const struct client *client);

#endif
