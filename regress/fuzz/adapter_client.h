#ifndef ADAPTER_CLIENT_H
#define ADAPTER_CLIENT_H

#include "buf.h"

void adapter_client_fuzz(struct span input);

#endif
