#ifndef ASK_H
#define ASK_H

#include "buf.h"
#include "options.h"

/* The commands. */
int ask_status(const struct options *options);
int ask_runs(const struct options *options);
int ask_kill(const struct options *options);
int ask_reload(const struct options *options);
int ask_tools(const struct options *options);

/* Prints a request's result: with -j as JSON, else as "tabulate" shows it. */
int ask_daemon(const struct options *options, const char *method,
    struct span params,
    void (*tabulate)(struct buf *table, struct span result));

#endif
