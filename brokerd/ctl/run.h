#ifndef CTL_RUN_H
#define CTL_RUN_H

#include "options.h"

int run_command(const struct options *options);

#endif
