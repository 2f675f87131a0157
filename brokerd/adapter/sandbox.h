#ifndef SANDBOX_H
#define SANDBOX_H

void sandbox_enter(int network);

#endif
