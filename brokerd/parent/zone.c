/*
 * Reads a time zone's file for the engine.  A program chose the name, so it is
 * checked before it becomes a path, and the file before it is sent.  Parent.
 *
 * The answer is IMSG_ZONE with the same id: an int32_t, which is 0 or an errno
 * value, and then the file.
 */

#include <sys/stat.h>

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "parent.h"
#include "zone.h"

#define ZONE_DIRECTORY "/usr/share/zoneinfo"
#define MAGIC "TZif"

/*
 * No dot and no leading slash, so it stays below the directory.  The capital
 * keeps out "localtime", which would tell where the host is.
 */
static int
zone_name_is_valid(struct span name)
{
	unsigned char c;
	size_t i;

	if (name.len == 0 || name.len > ZONE_NAME_MAX ||
	    !isupper((unsigned char)*name.p))
		return (0);
	for (i = 0; i < name.len; i++) {
		c = name.p[i];
		if (!isalnum(c) && c != '/' && c != '_' && c != '-' && c != '+')
			return (0);
	}
	return (1);
}

/* ENOPKG if the host has no zones at all. */
static int
zone_open(struct span name)
{
	const char *directory = secure_getenv("TZDIR");
	char path[ZONE_NAME_MAX + 1] = "";
	int zones, fd, error;

	if (directory == NULL || *directory == '\0')
		directory = ZONE_DIRECTORY;
	if ((zones = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC)) == -1) {
		if (errno == ENOENT)
			errno = ENOPKG;
		return (-1);
	}
	memcpy(path, name.p, name.len);
	fd = openat(zones, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	error = errno == ENOTDIR ? ENOENT : errno;
	close(zones);
	errno = error;
	return (fd);
}

/* Returns 0 or an errno value.  The file is valid until the next call. */
static int
zone_read(struct span name, struct span *file)
{
	static char bytes[ZONE_FILE_MAX];
	ssize_t len = 0;
	struct stat st;
	int fd;

	if (!zone_name_is_valid(name))
		return (ENOENT);
	if ((fd = zone_open(name)) == -1)
		return (errno);
	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode))
		len = read(fd, bytes, sizeof(bytes));
	close(fd);
	if (len < (ssize_t)strlen(MAGIC) || len != st.st_size ||
	    memcmp(bytes, MAGIC, strlen(MAGIC)) != 0)
		return (ENOENT);
	*file = (struct span){ bytes, len };
	return (0);
}

int
zone_on_request(void *arg, struct imsg *imsg)
{
	int32_t error;
	struct span parts[] = { { (char *)&error, sizeof(error) }, SPAN("") };

	error = zone_read(imsg->data, &parts[1]);
	channel_sendv(&parent_engine, IMSG_ZONE, imsg->hdr.id, -1, parts,
	    nitems(parts));
	return (0);
}
