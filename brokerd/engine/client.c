/* Who a connection is, and what the policy lets it do.  Frontend. */

#include <bsd/string.h>
#include <fnmatch.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "client.h"
#include "frontend.h"

static LIST_HEAD(, client) clients = LIST_HEAD_INITIALIZER(clients);

static int
client_fits(const struct client_conf *client, const struct credential *shown)
{
	if (shown->kind == BY_UID)
		return (client->user[0] != '\0' && client->uid == shown->uid);
	return (shown->kind == BY_TOKEN && client->token_file[0] != '\0' &&
	    CRYPTO_memcmp(client->token_digest, shown->digest, DIGEST_LEN) ==
		0);
}

/* The name that a credential has under the configuration in force. */
int
client_identify(const struct credential *shown, char name[CONFIG_NAME_MAX])
{
	const char *found = shown->kind == BY_STDIO ? "stdio" : NULL;
	const struct listen_conf *lc;
	int i;

	/* No early end: the time must not depend on the token. */
	for (i = 0; i < conf->nclients; i++)
		if (client_fits(&conf->clients[i], shown))
			found = conf->clients[i].name;
	for (i = 0; shown->kind == BY_LISTENER && i < conf->nlisteners; i++) {
		lc = &conf->listeners[i];
		if (lc->no_auth && lc->port == shown->port &&
		    strcmp(lc->address, shown->address) == 0)
			found = "anonymous";
	}
	if (found != NULL)
		(void)strlcpy(name, found, CONFIG_NAME_MAX);
	else if (shown->kind == BY_UID)
		(void)snprintf(name, CONFIG_NAME_MAX, "uid:%u", shown->uid);
	else
		return (-1);
	return (0);
}

static void
client_configure(struct client *client)
{
	int i;

	client->index = EVERY_CLIENT;
	client->limits = conf->limits;
	for (i = 0; i < conf->nclients; i++)
		if (strcmp(conf->clients[i].name, client->name) == 0) {
			client->index = i;
			client->limits = conf->clients[i].limits;
		}
}

/* For one more connection. */
struct client *
client_get(const char *name)
{
	struct client *client;

	LIST_FOREACH(client, &clients, entry)
		if (strcmp(client->name, name) == 0)
			break;
	if (client == NULL) {
		if ((client = calloc(1, sizeof(*client))) == NULL)
			return (NULL);
		(void)strlcpy(client->name, name, sizeof(client->name));
		TAILQ_INIT(&client->queue);
		client_configure(client);
		client->named = client->index != EVERY_CLIENT;
		LIST_INSERT_HEAD(&clients, client, entry);
	}
	client->connections++;
	return (client);
}

void
client_put(struct client *client)
{
	if (--client->connections > 0)
		return;
	LIST_REMOVE(client, entry);
	free(client);
}

void
client_reload(void)
{
	struct client *client;

	LIST_FOREACH(client, &clients, entry)
		client_configure(client);
}

/* The operator's word on a tool, which may be a server's. */
int
client_may_call(const struct client *client, const char *tool, int of_server)
{
	/* Index 0 is the general list, and 1 the client's own. */
	int listed[2] = { 0, 0 }, allowed[2] = { 0, 0 }, own, i;
	const struct rule *rule;

	if (client->named && client->index == EVERY_CLIENT)
		return (0);
	for (i = 0, rule = conf->rules; i < conf->nrules; i++, rule++) {
		own = rule->client != EVERY_CLIENT;
		if (own && rule->client != client->index)
			continue;
		if (rule->kind == RULE_DENY &&
		    fnmatch(rule->pattern, tool, FNM_CASEFOLD) != FNM_NOMATCH)
			return (0);
		if (rule->kind == RULE_ALLOW) {
			listed[own] = 1;
			allowed[own] |= fnmatch(rule->pattern, tool, 0) == 0;
		}
	}
	if (listed[0] || listed[1])
		return (allowed[listed[1]]);
	return (!of_server || conf->mode != MODE_DAEMON);
}

int
client_origin_allowed(struct span origin)
{
	const struct rule *rule;
	int i;

	for (i = 0, rule = conf->rules; i < conf->nrules; i++, rule++)
		if (rule->kind == RULE_ORIGIN &&
		    strlen(rule->pattern) == origin.len &&
		    strncasecmp(rule->pattern, origin.p, origin.len) == 0)
			return (1);
	return (0);
}
