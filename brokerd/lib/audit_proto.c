/* The parts of the audit log that its writer and its checker both spell. */

#include <bsd/string.h>
#include <inttypes.h>

#include "audit_proto.h"
#include "log.h"
#include "writer.h"

#define FRACTION_AT (sizeof("2000-01-01T00:00:00.") - 1)
#define FRACTION_DIGITS 6

/* The date is worked out once a second: this is on a tool call's path. */
void
audit_proto_now(char text[AUDIT_TIME_SIZE])
{
	static char date[AUDIT_TIME_SIZE];
	static time_t second = -1;
	struct timespec now;
	struct tm tm;
	long rest;
	int i;

	if (clock_gettime(CLOCK_REALTIME, &now) == -1)
		fatal("clock_gettime");
	if (now.tv_sec != second &&
	    (gmtime_r(&now.tv_sec, &tm) == NULL ||
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S.000000Z",
		    &tm) == 0))
		fatalx("cannot tell the time");
	second = now.tv_sec;
	memcpy(text, date, sizeof(date));
	rest = now.tv_nsec / 1000;
	for (i = FRACTION_DIGITS - 1; i >= 0; i--) {
		text[FRACTION_AT + i] = '0' + rest % 10;
		rest /= 10;
	}
}

/* A key is named by the start of its public half's digest. */
int
audit_proto_key_name(const unsigned char key[AUDIT_KEY_LEN],
    char name[DIGEST_ID_SIZE])
{
	struct span bytes = { (const char *)key, AUDIT_KEY_LEN };
	char hex[DIGEST_HEX_SIZE];

	if (digest_hex(bytes, hex) == -1)
		return (-1);
	(void)strlcpy(name, hex, DIGEST_ID_SIZE);
	return (0);
}

void
audit_proto_write_header(struct buf *buf, const struct audit_header *header)
{
	writer_object(buf, NULL);
	writer_uint(buf, "v", AUDIT_FORMAT);
	writer_string(buf, "time", header->time);
	writer_string(buf, "start", header->start);
	writer_uint(buf, "seq", header->seq);
	writer_string(buf, "event", header->event);
	writer_string(buf, "prev", header->prev);
}

/* The members that follow a seal's header. */
void
audit_proto_write_seal(struct buf *buf, const struct audit_seal *seal)
{
	char signature[2 * AUDIT_SIGNATURE_LEN + 1];

	digest_format(seal->signature, sizeof(seal->signature), signature);
	writer_uint(buf, "upto", seal->upto);
	writer_string(buf, "head", seal->head);
	writer_uint(buf, "last", seal->last);
	writer_string(buf, "key", seal->key);
	writer_string(buf, "signature", signature);
}

void
audit_proto_signed_text(struct buf *buf, const struct audit_seal *seal)
{
	buf_printf(buf, "brokerd seal %d %s %s %" PRIu64 " %s %" PRIu64,
	    AUDIT_FORMAT, seal->start, seal->time, seal->upto, seal->head,
	    seal->last);
}
