#ifndef PROBE_H
#define PROBE_H

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include <netinet/in.h>

#include <stdint.h>

#define CANARY "canary"
#define CANARY_VARIABLE "WALLS_CANARY"
#define USUAL_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL) /* of imsg's send */
#define MEMORY_CEILING (16 << 20)
#define PROBE_BROKEN 255 /* an exit status that is no errno value */

/* After the launcher's walls, which are enum wall. */
enum {
	WALL_LANDLOCK = 8,
	WALL_SECCOMP
};

/* What the driver tells a stand-in.  Every target is the driver's own. */
struct order {
	unsigned int walls; /* a bit for each */
	int sweep, probe;
	char directory[64], file[80], new_file[80], program[80];
	struct sockaddr_in tcp, udp;
	struct sockaddr_un abstract, named;
	struct utsname host;
	pid_t victim;
	const char *in_victim; /* the canary's address there */
	int segment, descriptor;
};

/* Each returns -1 with errno if it was stopped. */
struct probe {
	const char *name;
	int (*attempt)(const struct order *order);
};

extern const struct probe probes[]; /* ends with a NULL name */

void probe_take_order(int argc, struct order *order);
_Noreturn void probe_attempt(const struct order *order);
int probe_pass(const char *bytes, size_t len, size_t count);
long probe_i386(long number, const long args[]);

#endif
