/* What the engine, the parent and brokerctl agree on about the audit log. */

#ifndef AUDIT_PROTO_H
#define AUDIT_PROTO_H

#include <stdint.h>
#include <time.h>

#include "buf.h"
#include "digest.h"

#define AUDIT_FORMAT 1
#define AUDIT_TIME_SIZE sizeof("2000-01-01T00:00:00.000000Z")
#define AUDIT_SIGNATURE_LEN 64 /* Ed25519 */
#define AUDIT_KEY_LEN 32

/* The "prev" of a chain's first record. */
#define AUDIT_NO_PREV                      \
	"00000000000000000000000000000000" \
	"00000000000000000000000000000000"

/* Comes with the file, in IMSG_AUDIT and IMSG_REOPEN. */
struct audit_target {
	uint64_t device, inode;
	uint32_t regular;
	uint32_t nameless; /* from the first, as standard output can be */
	uint32_t torn;	   /* its last line seemed to have no end */
	uint32_t empty;	   /* it has no whole line */
	char after[DIGEST_HEX_SIZE]; /* of its last whole line, if known */
	char start[DIGEST_ID_SIZE];  /* names this engine's chain */
	char key[DIGEST_ID_SIZE];    /* names the key, if there is one */
};

/* IMSG_SEAL.  The engine fills in the first three, and the parent the rest. */
struct audit_seal {
	char key[DIGEST_ID_SIZE];
	char head[DIGEST_HEX_SIZE]; /* the digest of a line */
	uint64_t upto;		    /* that line's seq */
	uint64_t last;		    /* "upto" of the seal before, or 0 */
	char start[DIGEST_ID_SIZE];
	char time[AUDIT_TIME_SIZE];
	unsigned char signature[AUDIT_SIGNATURE_LEN];
};

/* The members that every record starts with. */
struct audit_header {
	const char *time, *start, *event, *prev;
	uint64_t seq;
};

void audit_proto_now(char text[AUDIT_TIME_SIZE]);
int audit_proto_key_name(const unsigned char key[AUDIT_KEY_LEN],
    char name[DIGEST_ID_SIZE]);
void audit_proto_write_header(struct buf *buf,
    const struct audit_header *header);
void audit_proto_write_seal(struct buf *buf, const struct audit_seal *seal);
void audit_proto_signed_text(struct buf *buf, const struct audit_seal *seal);

#endif
