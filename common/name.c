/* What a tool may be called. */

#include "name.h"
#include "proto.h"
#include "scan.h"

/* C0, DEL or C1.  In UTF-8, a C1 control is 0xc2 and a byte below 0xa0. */
static int
name_has_control(struct span name)
{
	const unsigned char *p = (const unsigned char *)name.p;
	size_t i;

	for (i = 0; i < name.len; i++) {
		if (p[i] < ' ' || p[i] == 0x7f)
			return (1);
		if (i > 0 && p[i - 1] == 0xc2 && p[i] < 0xa0)
			return (1);
	}
	return (0);
}

/* 1 to TOOL_NAME_MAX bytes of UTF-8, with no control character. */
int
name_is_valid(struct span name)
{
	if (name.len == 0 || name.len > TOOL_NAME_MAX)
		return (0);
	return (scan_is_utf8(name.p, name.len) && !name_has_control(name));
}
