#ifndef FILTER_H
#define FILTER_H

#include "proto.h"

int filter_install(struct failure *failure);

#endif
