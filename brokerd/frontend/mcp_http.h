#ifndef MCP_HTTP_H
#define MCP_HTTP_H

#include "conn.h"
#include "head.h"

void mcp_http_serve(struct conn *conn, const struct head *head);

#endif
