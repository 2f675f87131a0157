#ifndef FUZZ_SOCKET_H
#define FUZZ_SOCKET_H

#include <sys/types.h>

#include "buf.h"

void fuzz_pair(int *ours, int *theirs);
void fuzz_write(int fd, struct buf *bytes);
ssize_t fuzz_read(int fd, struct buf *heard);

#endif
