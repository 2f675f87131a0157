#ifndef DIGEST_H
#define DIGEST_H

#include <stdint.h>

#include "buf.h"

#define DIGEST_HEX_SIZE 65 /* SHA-256 in hexadecimal, and a NUL */
#define DIGEST_ID_SIZE 17  /* the same for 64 bits */

/* -1 if memory is short.  The first call may open files. */
int digest_hex(struct span data, char hex[DIGEST_HEX_SIZE]);

/* Writes two digits for each byte, and a NUL. */
void digest_format(const unsigned char *bytes, size_t len, char *hex);
void digest_format_id(uint64_t id, char hex[DIGEST_ID_SIZE]);

/* Returns -1 unless the text is just so many lower-case digits. */
int digest_parse(struct span hex, unsigned char *bytes, size_t len);

#endif
