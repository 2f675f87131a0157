#ifndef PROGRAM_H
#define PROGRAM_H

/* All that the executor's core knows of its guest. */

const char *program_prepare(void);
_Noreturn void program_run(void);

#endif
