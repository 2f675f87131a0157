#ifndef CONFIG_H
#define CONFIG_H

#include <sys/types.h>

#include <limits.h>
#include <stdint.h>

#include "buf.h"
#include "limit.h"
#include "proto.h"

#define LISTENERS_MAX 16
#define CLIENTS_MAX 256
#define RULES_MAX 2048
#define CONFIG_NAME_MAX 64
#define CONFIG_PATH_MAX 512
#define CONFIG_FILE_MAX (1 << 20)
#define PLACE_MAX 160 /* "file:line" */
#define FAULT_MAX 900
#define DIGEST_LEN 32
#define EVERY_CLIENT (-1)

enum mode {
	MODE_DAEMON,
	MODE_INLINE,
	MODE_MCP
};

/* An empty string is an option that was not given. */
struct listen_conf {
	char place[PLACE_MAX];
	char address[CONFIG_PATH_MAX]; /* or a socket's path */
	int port;		       /* -1 for a Unix socket */
	int no_auth;
	char group[CONFIG_NAME_MAX];
	char certificate[CONFIG_PATH_MAX], key[CONFIG_PATH_MAX];
};

struct client_conf {
	char place[PLACE_MAX];
	char name[CONFIG_NAME_MAX];
	char user[CONFIG_NAME_MAX];
	uid_t uid;
	char token_file[CONFIG_PATH_MAX];
	unsigned char token_digest[DIGEST_LEN];
	struct limits limits;
};

enum rule_kind {
	RULE_ALLOW,
	RULE_DENY,
	RULE_ORIGIN
};

struct rule {
	enum rule_kind kind;
	int client; /* an index, or EVERY_CLIENT */
	char pattern[TOOL_NAME_MAX + 1];
};

/* No pointers: the parent sends it to the frontend as it is. */
struct config {
	enum mode mode;
	uid_t owner; /* who started brokerd */
	int namespaces, pool;
	struct limits limits;
	char size_place[PLACE_MAX]; /* the last limit on message or output */
	char audit_file[CONFIG_PATH_MAX];
	int audit_programs;
	char servers_file[CONFIG_PATH_MAX], servers_user[CONFIG_NAME_MAX];
	int servers_read_only;
	int nlisteners, nclients, nrules;
	struct listen_conf listeners[LISTENERS_MAX];
	struct client_conf clients[CLIENTS_MAX];
	struct rule rules[RULES_MAX];
};

/* The command line's part in a configuration. */
struct config_source {
	enum mode mode;
	const char *file, *servers_file;
	int file_optional;
	char **lines;
	int nlines;
};

/* Why the last of these calls failed. */
extern char config_fault[FAULT_MAX];

/* config.c */
int config_fail(const char *, ...) PRINTFLIKE(1, 2);
struct config *config_new(enum mode);
struct config *config_load(const struct config_source *);
int config_read_file(const char *, const char *, int, struct buf *);

/* parse.y */
int parse_config(struct config *, const char *, int, struct span);

#endif
