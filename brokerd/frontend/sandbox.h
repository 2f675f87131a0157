#ifndef SANDBOX_H
#define SANDBOX_H

void sandbox_frontend(void);

#endif
