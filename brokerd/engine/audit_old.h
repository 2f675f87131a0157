/* What the engine's main.c uses until it calls audit_configure. */

#ifndef AUDIT_OLD_H
#define AUDIT_OLD_H

#define audit_use(fd, file) \
	audit_old_use(fd, (file).device, (file).inode, (file).torn)

void audit_old_use(int fd, uint64_t device, uint64_t inode, int torn);

#endif
