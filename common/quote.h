#ifndef QUOTE_H
#define QUOTE_H

#include "buf.h"

size_t quote_fit(struct buf *buf, const char *text, size_t len, size_t room);
void quote_text(struct buf *buf, const char *text, size_t len);
void quote_string(struct buf *buf, const char *text);
void quote_thousandths(struct buf *buf, uint64_t count);

#endif
