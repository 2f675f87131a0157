#ifndef RESPONSE_H
#define RESPONSE_H

#include "conn.h"

#define RESPONSE_TEXT "Content-Type: text/plain; charset=utf-8\r\n"

void response_begin(struct conn *conn, int status);
void response_finish(struct conn *conn, int status, const char *fields,
    struct span body);
void response_refuse(struct conn *conn, int status, const char *why);
void response_refuse_text(struct conn *conn, int status, struct span why);

#endif
