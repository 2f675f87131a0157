#ifndef SANDBOX_H
#define SANDBOX_H

void sandbox_engine(void);

#endif
