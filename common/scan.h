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
int scan_check(struct span *, int, struct scan_fault *);
int scan_split(struct span *, int, const char *const[], struct span[],
    struct scan_fault *);
size_t scan_plain(const char *, size_t);
int scan_utf8(const char *, size_t);
int scan_is_utf8(const char *, size_t);

/* These take a value that was checked, or an absent one. */
enum scan_kind scan_kind(struct span);
enum scan_kind scan_token(struct span *, struct span *);
int scan_next(struct span *, struct span *, struct span *);
void scan_members(struct span, const char *const[], struct span[]);
struct span scan_get(struct span, const char *);
size_t scan_unescape(struct span, char *);
void scan_text(struct span, struct buf *);
int scan_copy(struct span, char *, size_t);
int scan_equals(struct span, const char *);
int scan_uint(struct span, uint64_t *);
int scan_is_given(struct span value);
int scan_is_bool(struct span value);

#endif
