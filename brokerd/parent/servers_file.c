/*
 * Reads the servers file of Claude Desktop, Claude Code, Cursor or VS Code
 * into a recipe for each server.  Parent.
 */

#include <bsd/string.h>
#include <ctype.h>
#include <json.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "config.h"
#include "log.h"
#include "servers_file.h"
#include "mcp_header.h"
#include "scan.h"

#define SECRET_SHORTEST 8
#define RECIPE_MAX (1 << 20)
#define VARIABLE_LETTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"

/* Keys whose meaning would be lost without a word. */
static const struct {
	const char *key, *fault;
} unserved[] = {
	{ "oauth", MCP_NO_OAUTH },
	{ "auth", MCP_NO_OAUTH },
	{ "headersHelper",
	    "\"headersHelper\" is not supported; use \"headers\" with ${NAME}" },
	{ "envFile", "\"envFile\" is not supported; use \"env\" with ${NAME}" },
};

static char workspace[PATH_MAX]; /* ${workspaceFolder} */

static void mcp_file_fault(struct mcp_entry *, const char *, ...)
    PRINTFLIKE(2, 3);

/* The first fault of an entry stands.  None may quote an expanded value. */
static void
mcp_file_fault(struct mcp_entry *entry, const char *format, ...)
{
	va_list ap;

	if (*entry->fault != '\0')
		return;
	va_start(ap, format);
	(void)vsnprintf(entry->fault, sizeof(entry->fault), format, ap);
	va_end(ap);
}

void
mcp_file_add(struct buf *recipe, enum mcp_tag tag, const char *format, ...)
{
	va_list ap;

	buf_printf(recipe, "%c", tag);
	va_start(ap, format);
	buf_vprintf(recipe, format, ap);
	va_end(ap);
	buf_add(recipe, "", 1);
}

/* The first string with this tag after "last", which may be NULL. */
const char *
mcp_file_next(struct span recipe, enum mcp_tag tag, const char *last)
{
	const char *p = last == NULL ? recipe.p : last + strlen(last) + 1;

	for (; p < recipe.p + recipe.len; p += strlen(p) + 1)
		if (*p == (char)tag)
			return (p + 1);
	return (NULL);
}

/* Puts stars for an entry's values, even for one that the text's end cuts. */
void
mcp_file_mask(struct span recipe, char *text)
{
	const char *secret = NULL;
	size_t len;
	char *p;

	while ((secret = mcp_file_next(recipe, TAG_SECRET, secret)) != NULL)
		for (p = text; *secret != '/' && *p != '\0'; p++) {
			for (len = 0; p[len] != '\0' && p[len] == secret[len];
			     len++)
				continue;
			if (len >= SECRET_SHORTEST &&
			    (p[len] == '\0' || secret[len] == '\0'))
				memset(p, '*', len);
		}
}

/* The home of the user that the servers run as. */
static const char *
mcp_file_home(const struct mcp_entry *entry)
{
	const char *p = NULL;

	while ((p = mcp_file_next(buf_peek(&entry->recipe), TAG_VARIABLE, p)) !=
	    NULL)
		if (strncmp(p, "HOME=", 5) == 0)
			return (p + 5);
	return ("");
}

/* Adds what ${name} stands for.  Returns 0 if it is no variable of ours. */
static int
mcp_file_variable(struct mcp_entry *entry, const char *name, struct buf *out)
{
	const char *value, *fallback = NULL;
	char bare[256];
	size_t len;

	if (strncmp(name, "input:", 6) == 0 ||
	    strncmp(name, "command:", 8) == 0 ||
	    strncmp(name, "config:", 7) == 0) {
		mcp_file_fault(entry,
		    "only an editor can fill in ${%.100s}; write ${NAME} "
		    "and set NAME in brokerd's environment",
		    name);
		return (1);
	}
	if (strcmp(name, "userHome") == 0)
		value = mcp_file_home(entry);
	else if (strcmp(name, "workspaceFolder") == 0)
		value = workspace;
	else if (strcmp(name, "workspaceFolderBasename") == 0)
		value = strrchr(workspace, '/') + 1;
	else if (strcmp(name, "pathSeparator") == 0 || strcmp(name, "/") == 0)
		value = "/";
	else {
		if (strncmp(name, "env:", 4) == 0)
			name += 4;
		len = strspn(name, VARIABLE_LETTERS);
		if (strncmp(name + len, ":-", 2) == 0)
			fallback = name + len + 2;
		if (len == 0 || len >= sizeof(bare) ||
		    isdigit((unsigned char)*name) ||
		    (name[len] != '\0' && fallback == NULL))
			return (0);
		(void)strlcpy(bare, name, len + 1);
		value = getenv(bare);
		if (fallback != NULL && (value == NULL || *value == '\0'))
			value = fallback;
		if (value == NULL) {
			mcp_file_fault(entry,
			    "the variable %s is not set; set it in brokerd's "
			    "environment, or write ${%s:-default}",
			    bare, bare);
			return (1);
		}
		mcp_file_add(&entry->recipe, TAG_SECRET, "%s", value);
	}
	buf_puts(out, value);
	return (1);
}

/* A scalar's text with its variables filled in; valid until the next call. */
static const char *
mcp_file_expand(struct mcp_entry *entry, const char *key, json_object *value)
{
	static struct buf out;
	const char *text = json_object_get_string(value), *end;
	char name[1024];

	buf_free(&out);
	if (value == NULL || json_object_is_type(value, json_type_array) ||
	    json_object_is_type(value, json_type_object) ||
	    (json_object_is_type(value, json_type_string) &&
		strlen(text) != (size_t)json_object_get_string_len(value))) {
		mcp_file_fault(entry, "\"%s\" takes strings, with no NUL", key);
		return ("");
	}
	if (strncmp(text, "~/", 2) == 0 &&
	    (strcmp(key, "command") == 0 || strcmp(key, "cwd") == 0)) {
		buf_puts(&out, mcp_file_home(entry));
		text++;
	}
	while (*text != '\0' && *entry->fault == '\0') {
		if (strncmp(text, "${", 2) == 0 &&
		    (end = memchr(text, '}', strnlen(text, sizeof(name)))) !=
			NULL) {
			*(char *)mempcpy(name, text + 2, end - text - 2) = '\0';
			if (mcp_file_variable(entry, name, &out)) {
				text = end + 1;
				if (buf_len(&out) + buf_len(&entry->recipe) >
				    RECIPE_MAX)
					mcp_file_fault(entry,
					    "its variables expand beyond 1M");
				continue;
			}
		}
		buf_add(&out, text++, 1);
	}
	buf_add(&out, "", 1);
	if (out.failed)
		mcp_file_fault(entry, "out of memory");
	return (out.failed ? "" : buf_peek(&out).p);
}

/* A member that is there, and is not null or the empty string. */
static json_object *
mcp_file_get(json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);

	if (json_object_is_type(value, json_type_string) &&
	    json_object_get_string_len(value) == 0)
		return (NULL);
	return (value);
}

static int
mcp_file_says(json_object *object, const char *key, const char *word)
{
	json_object *value = mcp_file_get(object, key);

	return (value != NULL &&
	    strcasecmp(json_object_get_string(value), word) == 0);
}

/* "env" or "headers". */
static void
mcp_file_pairs(struct mcp_entry *entry, json_object *object, const char *key,
    enum mcp_tag tag)
{
	json_object *pairs = mcp_file_get(object, key);
	struct json_object_iter pair;
	const char *value;

	if (pairs == NULL)
		return;
	if (!json_object_is_type(pairs, json_type_object)) {
		mcp_file_fault(entry, "\"%s\" must be an object", key);
		return;
	}
	json_object_object_foreachC(pairs, pair)
	{
		if (pair.val == NULL)
			continue;
		value = mcp_file_expand(entry, key, pair.val);
		if (tag == TAG_HEADER ?
			!mcp_header_name_valid(pair.key) ||
			    strpbrk(value, "\r\n") != NULL :
			*pair.key == '\0' || strchr(pair.key, '=') != NULL)
			mcp_file_fault(entry,
			    "\"%.100s\" in \"%s\" has a bad name or a line break",
			    pair.key, key);
		mcp_file_add(&entry->recipe, tag, "%s%c%s", pair.key,
		    tag == TAG_HEADER ? ':' : '=', value);
		mcp_file_add(&entry->recipe, TAG_SECRET, "%s", value);
	}
}

/* Returns 0 if the command is brokerd. */
static int
mcp_file_command(struct mcp_entry *entry, json_object *object,
    json_object *command)
{
	json_object *args = mcp_file_get(object, "args"), *cwd;
	const char *text = mcp_file_expand(entry, "command", command), *slash;
	size_t i;

	slash = strrchr(text, '/');
	if (strcmp(slash == NULL ? text : slash + 1, "brokerd") == 0)
		return (0);
	mcp_file_add(&entry->recipe, TAG_ARGUMENT, "%s", text);
	text = json_object_get_string(command);
	i = strcspn(text, " ");
	mcp_file_add(&entry->recipe, TAG_LABEL, "%.*s%s", (int)i, text,
	    text[i] == '\0' ? "" : " ...");
	if (json_object_is_type(args, json_type_array))
		for (i = 0; i < json_object_array_length(args); i++)
			mcp_file_add(&entry->recipe, TAG_ARGUMENT, "%s",
			    mcp_file_expand(entry, "args",
				json_object_array_get_idx(args, i)));
	else if (args != NULL)
		mcp_file_fault(entry, "\"args\" must be a list");
	if ((cwd = mcp_file_get(object, "cwd")) != NULL)
		mcp_file_add(&entry->recipe, TAG_DIRECTORY, "%s",
		    mcp_file_expand(entry, "cwd", cwd));
	return (1);
}

static void
mcp_file_url(struct mcp_entry *entry, json_object *object, json_object *url)
{
	static const char *const trust[] = { "SSL_CERT_FILE", "SSL_CERT_DIR" };
	const char *text = mcp_file_expand(entry, "url", url);
	size_t i;

	if (strncasecmp(text, "http://", 7) != 0 &&
	    strncasecmp(text, "https://", 8) != 0)
		mcp_file_fault(entry,
		    "\"url\" must start with https:// or http://");
	mcp_file_add(&entry->recipe, TAG_URL, "%s", text);
	for (i = 0; i < nitems(trust); i++)
		if ((text = getenv(trust[i])) != NULL)
			mcp_file_add(&entry->recipe, TAG_VARIABLE, "%s=%s",
			    trust[i], text);
	mcp_file_pairs(entry, object, "headers", TAG_HEADER);
}

/* Returns 0 for an entry that is to be left out. */
static int
mcp_file_entry(struct mcp_entry *entry, json_object *object)
{
	json_object *command, *url, *value;
	int remote;
	size_t i;

	if (mcp_file_says(object, "disabled", "true") ||
	    mcp_file_says(object, "enabled", "false"))
		return (0);
	command = mcp_file_get(object, "command");
	if ((url = mcp_file_get(object, "url")) == NULL &&
	    (url = mcp_file_get(object, "serverUrl")) == NULL)
		url = mcp_file_get(object, "httpUrl");
	remote = mcp_file_says(object, "type", "http") ||
	    mcp_file_says(object, "type", "streamable-http") ||
	    mcp_file_says(object, "type", "streamable_http") ||
	    mcp_file_says(object, "type", "streamableHttp");
	if ((value = mcp_file_get(object, "type")) == NULL)
		remote = command == NULL;
	else if (mcp_file_says(object, "type", "sse"))
		mcp_file_fault(entry, "%s", MCP_NO_SSE);
	else if (!remote && !mcp_file_says(object, "type", "stdio"))
		mcp_file_fault(entry,
		    "the type \"%.40s\" is not supported; use stdio or http",
		    json_object_get_string(value));

	if ((remote ? url : command) == NULL)
		mcp_file_fault(entry,
		    "it needs a \"command\" for stdio, or a \"url\" for http");
	else if (remote)
		mcp_file_url(entry, object, url);
	else if (!mcp_file_command(entry, object, command))
		return (0);
	mcp_file_pairs(entry, object, "env", TAG_VARIABLE);

	for (i = 0; i < nitems(unserved); i++)
		if (mcp_file_get(object, unserved[i].key) != NULL &&
		    !mcp_file_says(object, unserved[i].key, "false"))
			mcp_file_fault(entry, "%s", unserved[i].fault);
	value = mcp_file_get(object, "disabledTools");
	if (json_object_is_type(value, json_type_array) &&
	    json_object_array_length(value) > 0)
		log_warnx("server %s: \"disabledTools\" has no effect; "
			  "use \"deny tools\"",
		    entry->name);
	return (1);
}

static int
mcp_file_servers(const char *path, json_object *servers, struct span common,
    struct mcp_entries *entries)
{
	struct json_object_iter member;
	struct mcp_entry *entry, *other;
	size_t count, len, i;

	if (!json_object_is_type(servers, json_type_object))
		return (
		    config_fail("%s: the servers must be an object, by name",
			path));
	json_object_object_foreachC(servers, member)
	{
		len = strlen(member.key);
		for (i = 0; i < len && !iscntrl((unsigned char)member.key[i]);)
			i++;
		if (i < len || len == 0 || len >= MCP_NAME_MAX ||
		    !scan_is_utf8(member.key, len)) {
			log_warnx("server \"%.200s\" is left out: a name is 1 "
				  "to 127 bytes of printable UTF-8",
			    member.key);
			continue;
		}
		/* JSON has no comments, so people write them as entries. */
		if (json_object_is_type(member.val, json_type_string) &&
		    strchr("/_#$", *member.key) != NULL)
			continue;
		if ((entry = calloc(1, sizeof(*entry))) == NULL)
			return (config_fail("%s: out of memory", path));
		(void)strlcpy(entry->name, member.key, sizeof(entry->name));
		buf_span(&entry->recipe, common);
		mcp_file_add(&entry->recipe, TAG_NAME, "%s", entry->name);
		if (!mcp_file_entry(entry, member.val)) {
			mcp_file_free(entry);
			continue;
		}
		if (entry->recipe.failed)
			mcp_file_fault(entry, "out of memory");
		count = 0;
		TAILQ_FOREACH(other, entries, entry) {
			if (strcmp(other->name, entry->name) == 0)
				break;
			count++;
		}
		TAILQ_INSERT_TAIL(entries, entry, entry);
		if (other != NULL)
			return (config_fail("%s: two lists name the server %s",
			    path, entry->name));
		if (count >= MCP_SERVERS_MAX)
			return (config_fail("%s: more than %d servers", path,
			    MCP_SERVERS_MAX));
	}
	return (0);
}

/* json-c takes comments and trailing commas, as editors do. */
static json_object *
mcp_file_json(const char *path, struct span text)
{
	struct json_tokener *tokener;
	struct buf ended = { 0 };
	json_object *top = NULL;
	enum json_tokener_error error;
	size_t line = 1, end, i;

	if (memchr(text.p, '\0', text.len) != NULL) {
		config_fail("%s: not UTF-8 text; save it as UTF-8", path);
		return (NULL);
	}
	text = buf_skip_bom(text);
	buf_span(&ended, text);
	buf_add(&ended, "\n", 2);
	if (ended.failed || (tokener = json_tokener_new()) == NULL) {
		config_fail("%s: out of memory", path);
		goto done;
	}
	top =
	    json_tokener_parse_ex(tokener, buf_peek(&ended).p, buf_len(&ended));
	error = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	if (top != NULL && end >= text.len)
		goto done;
	for (i = 0; i < end && i < text.len; i++)
		line += text.p[i] == '\n';
	config_fail("%s:%zu: not a JSON object: %s", path, line,
	    error == json_tokener_success ? "stray text" :
					    json_tokener_error_desc(error));
	json_object_put(top);
	top = NULL;
done:
	buf_free(&ended);
	return (top);
}

/*
 * Adds a file's entries, whose recipes start with "common".  A fault of one
 * entry is its own; one of the file gives -1, by config_fail.
 */
int
mcp_file_parse(const char *path, struct span text, struct span common,
    struct mcp_entries *entries)
{
	json_object *top, *lists[3];
	char real[PATH_MAX], *folder;
	int found = 0, result = 0;
	size_t i;

	if (realpath(path, real) == NULL)
		(void)strlcpy(real, "/", sizeof(real));
	folder = dirname(real);
	if (strcmp(strrchr(folder, '/'), "/.vscode") == 0 ||
	    strcmp(strrchr(folder, '/'), "/.cursor") == 0)
		folder = dirname(folder);
	(void)strlcpy(workspace, folder, sizeof(workspace));

	if ((top = mcp_file_json(path, text)) == NULL)
		return (-1);
	lists[0] = mcp_file_get(top, "mcpServers");
	lists[1] = mcp_file_get(top, "servers");
	lists[2] = mcp_file_get(mcp_file_get(top, "mcp"), "servers");
	for (i = 0; i < nitems(lists) && result == 0; i++)
		if (lists[i] != NULL) {
			found = 1;
			result =
			    mcp_file_servers(path, lists[i], common, entries);
		}
	json_object_put(top);
	if (!found)
		return (config_fail(
		    "%s: no \"mcpServers\" or \"servers\" at the top", path));
	return (result);
}

void
mcp_file_free(struct mcp_entry *entry)
{
	if (entry->recipe.data != NULL)
		explicit_bzero(entry->recipe.data, entry->recipe.size);
	buf_free(&entry->recipe);
	free(entry);
}
