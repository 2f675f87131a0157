#ifndef FUZZ_CLIENT_H
#define FUZZ_CLIENT_H

#include "buf.h"

void fuzz_client(struct span input);

#endif
