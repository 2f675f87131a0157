#ifndef SCAN_H
#define SCAN_H

#include <stdint.h>

#include "buf.h"

#define SCAN_DEPTH 200 /* of a payload */

#define SCAN_COMPACT 0x1  /* no white space, and no half of a surrogate pair */
#define SCAN_ENVELOPE 0x2 /* two levels more: a payload inside "params" */

enum scan_kind {
	SCAN_ABSENT,
	SCAN_NULL,
	SCAN_FALSE,
	SCAN_TRUE,
	SCAN_NUMBER,
	SCAN_STRING,
	SCAN_ARRAY,
	SCAN_OBJECT,
	SCAN_CLOSE /* from scan_token alone */
};

struct scan_fault {
	const char *why;
	size_t offset;
};

/* These take any bytes.  The fault may be NULL. */
int scan_check(struct span *text, int flags, struct scan_fault *fault);
int scan_split(struct span *text, int flags, const char *const names[],
    struct span values[], struct scan_fault *fault);
int scan_is_plain(unsigned char c);
size_t scan_plain(const char *p, size_t len);
int scan_utf8(const char *text, size_t len);
int scan_is_utf8(const char *p, size_t len);

/* These take a value that was checked, or an absent one. */
enum scan_kind scan_kind(struct span value);
enum scan_kind scan_token(struct span *rest, struct span *token);
int scan_next(struct span *rest, struct span *key, struct span *value);
void scan_members(struct span object, const char *const names[],
    struct span values[]);
struct span scan_get(struct span object, const char *name);
size_t scan_unescape(struct span string, char *text);
void scan_text(struct span string, struct buf *buf);
int scan_copy(struct span string, char *name, size_t size);
int scan_equals(struct span string, const char *name);
int scan_uint(struct span number, uint64_t *result);
int scan_is_given(struct span value);
int scan_is_bool(struct span value);

#endif
