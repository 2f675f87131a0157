#ifndef SAMPLE_H
#define SAMPLE_H

#include "buf.h"

int sample_number(const char *text);
void sample_loop(const char *count, const char *pause, void (*work)(void));
void sample_write(int fd, struct span bytes);
void sample_expect(struct span got, const char *want);

#endif
