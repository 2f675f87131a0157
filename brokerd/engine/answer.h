#ifndef ANSWER_H
#define ANSWER_H

#include "run.h"

extern const struct run_ops answer_plain;
extern const struct run_ops answer_streamed; /* also "output" notifications */
extern const struct run_ops answer_prompt;   /* of a describe or a search */

#endif
