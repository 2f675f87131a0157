#ifndef ADMIN_H
#define ADMIN_H

#include "conn.h"

/* Methods: each is given the id and the params. */
void admin_status(struct conn *, struct span, struct span);
void admin_runs(struct conn *, struct span, struct span);
void admin_kill(struct conn *, struct span, struct span);
void admin_reload(struct conn *, struct span, struct span);

void admin_init(void);
int admin_permitted(const struct conn *);
void admin_reloaded(const char *);

#endif
