#ifndef SHELL_H
#define SHELL_H

#include "backend.h"

extern const struct backend shell_backend;

#endif
