#ifndef TLS_H
#define TLS_H

#include <openssl/ssl.h>

#include "buf.h"

/* Both are PEM.  On NULL, "fault" says what is wrong. */
SSL_CTX *tls_context(struct span certificates, struct span key,
    const char **fault);

#endif
