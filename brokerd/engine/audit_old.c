/* What the engine's main.c uses until it calls audit_configure. */

#include <bsd/stdlib.h>

#include "audit.h"

void
audit_old_use(int fd, uint64_t device, uint64_t inode, int torn)
{
	struct audit_target target = { .device = device,
		.inode = inode,
		.regular = 1,
		.torn = torn };
	static uint64_t id;

	if (id == 0)
		arc4random_buf(&id, sizeof(id));
	digest_format_id(id, target.start);
	audit_configure(fd, &target);
}
