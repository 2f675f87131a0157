#ifndef WORDS_H
#define WORDS_H

#include "buf.h"

#define WORDS_SIZE 300

/* The start of any bytes, with the secrets masked. */
void words_of_text(char words[WORDS_SIZE], struct span text);

/* The same, of an error's message, or of any other checked value. */
void words_of_json(char words[WORDS_SIZE], struct span value);

/* The same, of the body of an HTTP error.  A web page gives none. */
void words_of_body(char words[WORDS_SIZE], struct span body);

#endif
