#ifndef HEAD_H
#define HEAD_H

#include "buf.h"

#define HEAD_FIELDS_MAX 100

/* An HTTP request's head.  It points into the connection's input. */
struct head {
	struct span method;
	struct span path; /* without its query */
	int minor;	  /* HTTP/1.minor */
	size_t nfields;
	struct {
		struct span name, value;
	} fields[HEAD_FIELDS_MAX];
};

int head_parse(struct span text, struct head *head);
struct span head_field(const struct head *head, const char *name);
int head_has_token(const struct head *head, const char *name, const char *word);
int head_is(struct span text, const char *word);
int head_starts(struct span text, const char *prefix);

#endif
