#ifndef DRAIN_H
#define DRAIN_H

void drain_init(void);
void drain_begin(int at_once);
void drain_stop(void);
int drain_is_stopping(void);

#endif
