#ifndef CHECK_H
#define CHECK_H

#include "options.h"

int check_main(const struct options *options);

#endif
