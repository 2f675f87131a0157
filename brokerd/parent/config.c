/* Reads the configuration and its tokens, and checks the whole.  Parent. */

#include <sys/stat.h>
#include <sys/un.h>

#include <bsd/stdlib.h>
#include <bsd/string.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "brokerd.h"
#include "config.h"
#include "mcp.h"

/* Beside two outputs, a failure's answer holds its error and its calls. */
#define ANSWER_ROOM 65536

char config_fault[FAULT_MAX];

int
config_fail(const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	(void)vsnprintf(config_fault, sizeof(config_fault), format, ap);
	va_end(ap);
	return (-1);
}

/* Reads a file that "place" names, or NULL.  A secret must be private. */
int
config_read_file(const char *place, const char *path, int secret,
    struct buf *text)
{
	const char *fault = NULL;
	struct stat st;
	ssize_t n = -1;
	char *room;
	int fd;

	if ((fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)) == -1 ||
	    fstat(fd, &st) == -1)
		fault = strerror(errno);
	else if (secret && (st.st_mode & (S_IWGRP | S_IRWXO)))
		fault = "others can read or change this secret; chmod 600 it";
	while (fault == NULL && n != 0) {
		if ((room = buf_reserve(text, BUFSIZ)) == NULL ||
		    (n = read(fd, room, BUFSIZ)) == -1)
			fault = strerror(errno);
		else if ((text->wpos += n) > CONFIG_FILE_MAX)
			fault = "larger than 1M";
	}
	if (fd != -1)
		close(fd);
	if (fault == NULL)
		return (0);
	return (config_fail("%s%s%s: %s", place == NULL ? "" : place,
	    place == NULL ? "" : ": ", path, fault));
}

/* Only the digest is kept, so that the frontend never holds a token. */
static int
config_token(struct client_conf *client)
{
	struct buf text = { 0 };
	struct span token;
	int result = -1;
	size_t i;

	if (config_read_file(client->place, client->token_file, 1, &text) == -1)
		goto done;
	token = buf_skip_bom(buf_peek(&text));
	while (token.len > 0 && isspace((unsigned char)token.p[0]))
		token = (struct span){ token.p + 1, token.len - 1 };
	while (token.len > 0 && isspace((unsigned char)token.p[token.len - 1]))
		token.len--;
	for (i = 0; i < token.len && isgraph((unsigned char)token.p[i]); i++)
		continue;
	if (token.len == 0 || i < token.len)
		config_fail("%s: %s: %s", client->place, client->token_file,
		    token.len == 0 ? "the token is empty" :
				     "a token is one word of printable ASCII");
	else if (SHA256((const unsigned char *)token.p, token.len,
		     client->token_digest) == NULL)
		config_fail("cannot compute SHA-256");
	else
		result = 0;
done:
	if (text.data != NULL)
		explicit_bzero(text.data, text.size);
	buf_free(&text);
	return (result);
}

static int
config_user(struct client_conf *client)
{
	const struct passwd *pw = getpwnam(client->user);
	const char *fault = NULL;

	client->uid = pw != NULL ?
	    pw->pw_uid :
	    strtonum(client->user, 0, UINT32_MAX - 1, &fault);
	if (fault != NULL)
		return (config_fail("%s: unknown user '%s'", client->place,
		    client->user));
	return (0);
}

static int
config_check_sizes(const struct config *config, const struct limits *limits)
{
	uint64_t least = 2 * limits->ceiling[LIMIT_OUTPUT] + ANSWER_ROOM;

	if (config->limits.value[LIMIT_MESSAGE] >= least)
		return (0);
	return (config_fail("%s: limit message must be at least %" PRIu64
			    ": twice limit output, and 64K",
	    config->size_place, least));
}

static int
config_check_client(struct config *config, struct client_conf *client)
{
	int by_token = client->token_file[0] != '\0';
	int by_user = client->user[0] != '\0';
	const struct client_conf *other;

	if (!by_token && !by_user)
		return (config_fail("%s: client \"%s\" needs a token file or "
				    "a user",
		    client->place, client->name));
	/* The names of those who show neither. */
	if (strcmp(client->name, "anonymous") == 0 ||
	    strcmp(client->name, "stdio") == 0)
		return (config_fail("%s: the name \"%s\" is reserved",
		    client->place, client->name));
	if ((by_token && config_token(client) == -1) ||
	    (by_user && config_user(client) == -1))
		return (-1);
	for (other = config->clients; other < client; other++)
		if ((by_user && other->user[0] && other->uid == client->uid) ||
		    (by_token &&
			memcmp(other->token_digest, client->token_digest,
			    DIGEST_LEN) == 0))
			return (config_fail("%s: clients \"%s\" and \"%s\" "
					    "have the same token or user",
			    client->place, other->name, client->name));
	limit_inherit(&client->limits, &config->limits);
	return (config_check_sizes(config, &client->limits));
}

static int
config_check_listener(const struct config *config,
    const struct listen_conf *listener, int tokens)
{
	const struct listen_conf *other;
	struct sockaddr_un sun;

	if (listener->port == -1 &&
	    strlen(listener->address) >= sizeof(sun.sun_path))
		return (config_fail("%s: a socket's path has at most %zu bytes",
		    listener->place, sizeof(sun.sun_path) - 1));
	if (listener->port != -1 && !listener->no_auth && tokens == 0)
		return (config_fail("%s: a TCP listener needs a client with a "
				    "token file, or 'no auth'",
		    listener->place));
	for (other = config->listeners; other < listener; other++)
		if (other->port == listener->port && other->port != 0 &&
		    strcmp(other->address, listener->address) == 0)
			return (config_fail("%s: the same address as at %s",
			    listener->place, other->place));
	return (0);
}

static int
config_check(struct config *config)
{
	int i, tokens = 0;

	if (config->mode != MODE_DAEMON)
		config->nlisteners = 0;
	else if (config->nlisteners == 0 &&
	    parse_config(config, "default", 1,
		SPAN("listen on socket \"" BROKERD_SOCKET "\"")) == -1)
		return (-1);
	if (!MCP_BUILT &&
	    (config->mode == MODE_MCP || config->servers_file[0] != '\0'))
		return (config_fail("this brokerd was built without MCP"));
	for (i = 0; i < config->nclients; i++) {
		if (config_check_client(config, &config->clients[i]) == -1)
			return (-1);
		tokens += config->clients[i].token_file[0] != '\0';
	}
	for (i = 0; i < config->nlisteners; i++)
		if (config_check_listener(config, &config->listeners[i],
			tokens) == -1)
			return (-1);
	return (config_check_sizes(config, &config->limits));
}

struct config *
config_new(enum mode mode)
{
	struct config *config;

	if ((config = calloc(1, sizeof(*config))) == NULL) {
		config_fail("out of memory");
		return (NULL);
	}
	config->mode = mode;
	config->owner = geteuid();
	config->namespaces = 1;
	config->pool = mode == MODE_DAEMON ? 16 : 2;
	limit_defaults(&config->limits);
	if (mode == MODE_MCP)
		config->limits.value[LIMIT_MESSAGE] = 16 << 20;
	return (config);
}

struct config *
config_load(const struct config_source *source)
{
	const char *file = source->file, *line;
	struct buf text = { 0 };
	struct config *config;
	int i;

	if ((config = config_new(source->mode)) == NULL)
		return (NULL);
	if (source->file_optional && access(file, F_OK) == -1 &&
	    errno == ENOENT)
		file = NULL;
	if (file != NULL &&
	    (config_read_file(NULL, file, 0, &text) == -1 ||
		parse_config(config, file, 1, buf_peek(&text)) == -1))
		goto fail;
	for (i = 0; i < source->nlines; i++) {
		line = source->lines[i];
		if (parse_config(config, "-o", i + 1,
			(struct span){ line, strlen(line) }) == -1)
			goto fail;
	}
	if (source->servers_file != NULL &&
	    strlcpy(config->servers_file, source->servers_file,
		CONFIG_PATH_MAX) >= CONFIG_PATH_MAX) {
		config_fail("-m: the path is too long");
		goto fail;
	}
	if (config_check(config) == -1)
		goto fail;
	buf_free(&text);
	return (config);
fail:
	buf_free(&text);
	free(config);
	return (NULL);
}
