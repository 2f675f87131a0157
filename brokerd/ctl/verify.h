#ifndef VERIFY_H
#define VERIFY_H

#include "options.h"

int verify_command(const struct options *options);

#endif
