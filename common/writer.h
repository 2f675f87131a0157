#ifndef WRITER_H
#define WRITER_H

#include <stdint.h>

#include "buf.h"

/*
 * Each function appends one value to a buffer, with the comma that it needs.
 * The key is a member's name, or NULL in an array and at the top.
 *
 *	writer_object(&buf, NULL);
 *	writer_string(&buf, "tool", name);
 *	writer_json(&buf, "args", args);
 *	writer_object_end(&buf);
 */
void writer_object(struct buf *buf, const char *key);
void writer_object_end(struct buf *buf);
void writer_array(struct buf *buf, const char *key);
void writer_array_end(struct buf *buf);

void writer_string(struct buf *buf, const char *key, const char *text);
void writer_text(struct buf *buf, const char *key, struct span text);
void writer_uint(struct buf *buf, const char *key, uint64_t number);
void writer_int(struct buf *buf, const char *key, int64_t number);
void writer_thousandths(struct buf *buf, const char *key, uint64_t number);
void writer_bool(struct buf *buf, const char *key, int truth);
void writer_null(struct buf *buf, const char *key);

/* JSON that has passed the scanner.  An absent span writes nothing. */
void writer_json(struct buf *buf, const char *key, struct span json);

/* The same, less its white space and any half of a surrogate pair. */
void writer_compact(struct buf *buf, const char *key, struct span json);

/* A string, from the checked text between its quotes. */
void writer_escaped(struct buf *buf, const char *key, struct span inside);

/* Starts a member with any name.  Its value follows, with a NULL key. */
void writer_key(struct buf *buf, struct span name);

/* Starts a value that the caller then adds to the buffer itself. */
void writer_begin(struct buf *buf, const char *key);

#endif
