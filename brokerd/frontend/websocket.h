#ifndef WEBSOCKET_H
#define WEBSOCKET_H

#include "conn.h"
#include "head.h"

int websocket_is_handshake(const struct head *head);
void websocket_accept(struct conn *conn, const struct head *head);

#endif
