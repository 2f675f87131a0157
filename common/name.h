#ifndef NAME_H
#define NAME_H

#include "buf.h"

int name_is_valid(struct span name);

#endif
