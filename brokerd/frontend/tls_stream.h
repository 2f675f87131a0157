#ifndef TLS_STREAM_H
#define TLS_STREAM_H

#include <openssl/types.h>

#include "stream.h"

int tls_stream_accept(struct stream *stream, SSL_CTX *context);

#endif
