#ifndef PENDING_H
#define PENDING_H

#include "options.h"

/* The commands. */
int pending_list(const struct options *options);
int pending_approve(const struct options *options);
int pending_refuse(const struct options *options);

#endif
