#ifndef GATE_H
#define GATE_H

#include "run.h"

/* Handlers of an executor's messages; "arg" is its run. */
int gate_on_call(void *arg, struct imsg *imsg);
int gate_on_list(void *arg, struct imsg *imsg);
int gate_on_withdraw(void *arg, struct imsg *imsg);

void gate_withdraw_unsent(struct run *run);
void gate_withdraw_all(struct run *run);

#endif
