/* The grammar of brokerd.conf.  It opens no file.  Parent. */

%{
#include <arpa/inet.h>

#include <bsd/stdlib.h>
#include <bsd/string.h>
#include <stdio.h>
#include <strings.h>

#include "config.h"

#define YYINITDEPTH	32

#define FAIL(...)	do { parse_fail(__VA_ARGS__); YYABORT; } while (0)
#define TRY(call)	do { if ((call) == -1) YYABORT; } while (0)
#define COPY(to, text)	TRY(parse_copy(to, sizeof(to), text))

static struct config		*config;
static struct listen_conf	*listener;
static int			 client;
static enum rule_kind		 rule_kind;

/* The lexer's state; place and word describe the last token. */
static const char	*source;
static struct span	 input;
static int		 line, braces, at_end;
static char		 place[PLACE_MAX], word[CONFIG_PATH_MAX];

static int	parse_fail(const char *, ...) PRINTFLIKE(1, 2);
static int	parse_copy(char *, size_t, const char *);
static int	parse_number(const char *, const char *, int);
static int	parse_listener(const char *, const char *);
static int	parse_client(const char *);
static int	parse_rule(enum rule_kind, const char *);
static int	parse_limit(const char *, const char *, const char *);
static int	yylex(void);
static void	yyerror(const char *);
%}

%union {
	char	text[CONFIG_PATH_MAX];
}

%token		ALLOW AUDIT AUTH CERTIFICATE CLIENT DENY FILE_ GROUP KEY LIMIT
%token		LISTEN MAXIMUM NAMESPACES NO ON ORIGIN POOL PORT PROGRAMS
%token		READONLY SERVERS SOCKET TLS TOKEN TOOLS USER YES BAD
%token <text>	STRING

%%

lines		: /* empty */
		| lines '\n'
		| lines statement '\n'	{ client = EVERY_CLIENT; }
		;

statement	: LISTEN ON SOCKET STRING {
			TRY(parse_listener($4, NULL));
		} group
		| LISTEN ON STRING PORT STRING {
			TRY(parse_listener($3, $5));
		} tcp_options
		| CLIENT STRING {
			TRY(parse_client($2));
		} client_options
		| policy
		| ALLOW ORIGIN STRING {
			TRY(parse_rule(RULE_ORIGIN, $3));
		}
		| SERVERS FILE_ STRING {
			COPY(config->servers_file, $3);
		} servers_options
		| AUDIT FILE_ STRING {
			COPY(config->audit_file, $3);
		} programs
		| POOL STRING {
			TRY(config->pool = parse_number("pool", $2, 4096));
		}
		| NAMESPACES YES	{ config->namespaces = 1; }
		| NAMESPACES NO		{ config->namespaces = 0; }
		;

group		: /* empty */
		| GROUP STRING		{ COPY(listener->group, $2); }
		;

tcp_options	: /* empty */
		| tcp_options NO AUTH	{ listener->no_auth = 1; }
		| tcp_options TLS CERTIFICATE STRING KEY STRING {
			COPY(listener->certificate, $4);
			COPY(listener->key, $6);
		}
		;

client_options	: client_option
		| client_options client_option
		;

client_option	: TOKEN FILE_ STRING {
			if (config->clients[client].token_file[0] != '\0')
				FAIL("this client has a token file already");
			COPY(config->clients[client].token_file, $3);
			COPY(config->clients[client].place, place);
		}
		| USER STRING {
			if (config->clients[client].user[0] != '\0')
				FAIL("this client has a user already");
			COPY(config->clients[client].user, $2);
		}
		| policy
		;

servers_options	: /* empty */
		| servers_options USER STRING {
			COPY(config->servers_user, $3);
		}
		| servers_options READONLY { config->servers_read_only = 1; }
		;

programs	: /* empty */		{ config->audit_programs = 0; }
		| PROGRAMS		{ config->audit_programs = 1; }
		;

policy		: action TOOLS pattern
		| action TOOLS '{' patterns '}'
		| action TOOLS '{' '}' {
			/* A list, though no name matches it. */
			TRY(parse_rule(rule_kind, ""));
		}
		| LIMIT STRING STRING {
			TRY(parse_limit($2, $3, NULL));
		}
		| LIMIT STRING STRING MAXIMUM STRING {
			TRY(parse_limit($2, $3, $5));
		}
		;

action		: ALLOW			{ rule_kind = RULE_ALLOW; }
		| DENY			{ rule_kind = RULE_DENY; }
		;

patterns	: pattern
		| patterns ','
		| patterns pattern
		;

pattern		: STRING		{ TRY(parse_rule(rule_kind, $1)); }
		;

%%

static const struct {
	const char	*word;
	int		 token;
} keywords[] = {
	{ "allow", ALLOW }, { "audit", AUDIT }, { "auth", AUTH },
	{ "certificate", CERTIFICATE }, { "client", CLIENT }, { "deny", DENY },
	{ "file", FILE_ }, { "group", GROUP }, { "key", KEY },
	{ "limit", LIMIT }, { "listen", LISTEN }, { "max", MAXIMUM },
	{ "namespaces", NAMESPACES }, { "no", NO }, { "on", ON },
	{ "origin", ORIGIN }, { "pool", POOL }, { "port", PORT },
	{ "programs", PROGRAMS }, { "read-only", READONLY },
	{ "servers", SERVERS }, { "socket", SOCKET }, { "tls", TLS },
	{ "token", TOKEN }, { "tools", TOOLS }, { "user", USER },
	{ "yes", YES },
};

/* The first fault stands. */
static int
parse_fail(const char *format, ...)
{
	char text[FAULT_MAX];
	va_list ap;

	if (config_fault[0] != '\0')
		return (-1);
	va_start(ap, format);
	(void)vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	return (config_fail("%s: %s", place, text));
}

static void
yyerror(const char *message)
{
	if (strcmp(word, "\n") == 0)
		parse_fail("%s: the line ends too soon", message);
	else
		parse_fail("%s near '%s'", message, word);
}

static int
parse_copy(char *to, size_t size, const char *text)
{
	if (*text == '\0')
		return (parse_fail("an empty name"));
	if (strlcpy(to, text, size) >= size)
		return (parse_fail("'%.40s...' is longer than %zu bytes", text,
		    size - 1));
	return (0);
}

static int
parse_number(const char *what, const char *text, int most)
{
	const char *fault;
	int number = strtonum(text, 0, most, &fault);

	if (fault != NULL)
		return (parse_fail("%s takes a number from 0 to %d, not '%s'",
		    what, most, text));
	return (number);
}

static int
parse_listener(const char *address, const char *port)
{
	struct in6_addr any;

	if (config->nlisteners == LISTENERS_MAX)
		return (parse_fail("more than %d listeners", LISTENERS_MAX));
	listener = &config->listeners[config->nlisteners++];
	listener->port = -1;
	if (port != NULL && inet_pton(AF_INET, address, &any) != 1 &&
	    inet_pton(AF_INET6, address, &any) != 1)
		return (parse_fail("'%s' is not a numeric address, such as "
		    "127.0.0.1 or ::1", address));
	if (port != NULL &&
	    (listener->port = parse_number("port", port, 65535)) == -1)
		return (-1);
	memcpy(listener->place, place, sizeof(place));
	return (parse_copy(listener->address, sizeof(listener->address),
	    address));
}

static int
parse_client(const char *name)
{
	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz"
	    "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@")] != '\0')
		return (parse_fail("a client's name holds only letters, "
		    "digits and ._-@"));
	for (client = 0; client < config->nclients; client++)
		if (strcmp(config->clients[client].name, name) == 0)
			return (0);
	if (client == CLIENTS_MAX)
		return (parse_fail("more than %d clients", CLIENTS_MAX));
	config->nclients++;
	memcpy(config->clients[client].place, place, sizeof(place));
	return (parse_copy(config->clients[client].name, CONFIG_NAME_MAX,
	    name));
}

static int
parse_rule(enum rule_kind kind, const char *pattern)
{
	struct rule *rule;

	if (config->nrules == RULES_MAX)
		return (parse_fail("more than %d patterns and origins",
		    RULES_MAX));
	rule = &config->rules[config->nrules++];
	rule->kind = kind;
	rule->client = client;
	if (kind != RULE_ORIGIN && *pattern == '\0')
		return (0);
	return (parse_copy(rule->pattern, sizeof(rule->pattern), pattern));
}

static int
parse_limit(const char *name, const char *value, const char *ceiling)
{
	struct limits *limits = &config->limits;
	char fault[FAULT_MAX];
	int limit;

	if ((limit = limit_find(name)) == -1)
		return (parse_fail("unknown limit '%s'", name));
	if (client != EVERY_CLIENT && limit >= LIMITS_OF_CLIENT)
		return (parse_fail("limit %s cannot be set for a client",
		    name));
	if (ceiling != NULL && limit >= LIMITS_OF_RUN)
		return (parse_fail("limit %s takes no max", name));
	if (client != EVERY_CLIENT)
		limits = &config->clients[client].limits;
	if (limit_parse(limit, value, &limits->value[limit], fault,
	    sizeof(fault)) == -1 ||
	    limit_parse(limit, ceiling == NULL ? value : ceiling,
	    &limits->ceiling[limit], fault, sizeof(fault)) == -1)
		return (parse_fail("%s", fault));
	if (limits->value[limit] > limits->ceiling[limit])
		return (parse_fail("limit %s is above its max", name));
	if (limit == LIMIT_MESSAGE || limit == LIMIT_OUTPUT)
		memcpy(config->size_place, place, sizeof(place));
	limits->given |= 1U << limit;
	return (0);
}

static int
parse_accept(const char *text)
{
	size_t len = strlen(text);

	if (input.len < len || memcmp(input.p, text, len) != 0)
		return (0);
	input.p += len;
	input.len -= len;
	return (1);
}

static int
parse_stops_at(const char *bytes)
{
	return (input.len == 0 || strchr(bytes, *input.p) != NULL);
}

static char
parse_byte(void)
{
	input.len--;
	return (*input.p++);
}

static int
parse_newline(void)
{
	if (!parse_accept("\r\n") && !parse_accept("\n") && !parse_accept("\r"))
		return (0);
	line++;
	return (1);
}

static void
parse_skip_space(void)
{
	for (;;) {
		if (parse_accept("#"))
			while (!parse_stops_at("\r\n"))
				parse_byte();
		else if (input.len > 1 && input.p[0] == '\\' &&
		    (input.p[1] == '\r' || input.p[1] == '\n')) {
			parse_byte();
			parse_newline();
		} else if (!parse_accept(" ") && !parse_accept("\t") &&
		    !(braces && parse_newline()))
			return;
	}
}

static int
parse_word(void)
{
	int quoted = parse_accept("\"");
	size_t len = 0, i;

	while (!parse_stops_at(quoted ? "\"\r\n" : " \t\r\n{},#\"\\")) {
		if (len == sizeof(word) - 1)
			return (parse_fail("a word of more than %zu bytes",
			    len));
		word[len++] = parse_accept("\\\"") ? '"' :
		    parse_accept("\\\\") ? '\\' : parse_byte();
	}
	word[len] = '\0';
	if (quoted && !parse_accept("\""))
		return (parse_fail("a quote is not closed"));
	if (!quoted && len == 0)
		return (parse_fail("a backslash must end its line"));
	/* Taken as part of a pattern, these would make a deny list void. */
	if (!quoted && (strchr(word, '\'') != NULL ||
	    strstr(word, "\xe2\x80") != NULL ||
	    strstr(word, "\xc2\xa0") != NULL))
		return (parse_fail("use plain spaces and double quotes"));
	for (i = 0; !quoted && i < nitems(keywords); i++)
		if (strcasecmp(word, keywords[i].word) == 0)
			return (keywords[i].token);
	memcpy(yylval.text, word, len + 1);
	return (STRING);
}

static int
yylex(void)
{
	int token;

	parse_skip_space();
	(void)snprintf(place, sizeof(place), "%.140s:%d", source, line);
	if (!parse_stops_at("\r\n{},"))
		return ((token = parse_word()) == -1 ? BAD : token);

	/* The last line needs no newline. */
	if (input.len == 0 && at_end++)
		return (0);
	token = input.len == 0 || parse_newline() ? '\n' : parse_byte();
	if (token == '{' || token == '}')
		braces = token == '{';
	word[0] = token;
	word[1] = '\0';
	return (token);
}

/* Adds the statements in text, which starts at this line of this file. */
int
parse_config(struct config *into, const char *name, int first_line,
    struct span text)
{
	config = into;
	client = EVERY_CLIENT;
	source = name;
	input = text;
	line = first_line;
	braces = at_end = 0;
	config_fault[0] = '\0';
	if (memchr(text.p, '\0', text.len) != NULL)
		return (config_fail("%s: holds a NUL byte; save it as UTF-8, "
		    "not UTF-16", name));
	parse_accept("\xef\xbb\xbf");
	return (yyparse() == 0 ? 0 : -1);
}
