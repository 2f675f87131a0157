/* Collects one message from a server, or skims it if it is above the limit. */

#include "gather.h"

/* One that memory cannot hold counts as too large. */
void
gather_add(struct gather *gather, struct span bytes, size_t limit)
{
	if (!gather->too_large &&
	    (buf_len(&gather->text) + bytes.len > limit ||
		buf_reserve(&gather->text, bytes.len) == NULL)) {
		gather->too_large = 1;
		skim_feed(&gather->skim, buf_peek(&gather->text));
		buf_free(&gather->text);
	}
	if (gather->too_large)
		skim_feed(&gather->skim, bytes);
	else
		buf_span(&gather->text, bytes);
}

int
gather_is_empty(const struct gather *gather)
{
	return (!gather->too_large && buf_len(&gather->text) == 0);
}

void
gather_reset(struct gather *gather)
{
	buf_free(&gather->text);
	if (gather->too_large)
		memset(gather, 0, sizeof(*gather));
}
