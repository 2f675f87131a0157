#ifndef OUTPUT_H
#define OUTPUT_H

#include "buf.h"
#include "proto.h"

void output_set_limit(size_t bytes);
void output_write(enum output stream, struct span text);
size_t output_finish(void);

#endif
