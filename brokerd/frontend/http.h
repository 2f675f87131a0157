#ifndef HTTP_H
#define HTTP_H

#include "conn.h"

extern const struct transport http_transport;

#endif
