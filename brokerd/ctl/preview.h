#ifndef PREVIEW_H
#define PREVIEW_H

#include "options.h"

int preview_command(const struct options *options);

#endif
