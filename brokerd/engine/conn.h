#ifndef CONN_H
#define CONN_H

#include <stddef.h>

void conn_accept(int fd);
void conn_stdio(int in, int out, void (*ended)(void));
size_t conn_count(void);

#endif
