/* Reads URLs, and tells whether two of them have one origin. */

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "buf.h"
#include "origin.h"

#define MALFORMED "is malformed"

/* Where the path starts.  A host beyond ASCII is left to libcurl. */
static const char *
origin_find_path(const char *text)
{
	const char *slashes = text + strcspn(text, "/?#");

	if (strncmp(slashes, "//", 2) != 0)
		return (text);
	return (slashes + 2 + strcspn(slashes + 2, "/?#"));
}

/* Drops and escapes white space as a browser does. */
static void
origin_tidy(struct buf *buf, const char *text)
{
	const char *end, *path;
	unsigned char c;

	while (isspace((unsigned char)*text))
		text++;
	end = text + strlen(text);
	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	for (path = origin_find_path(text); text < end; text++) {
		c = *text;
		if (c == '\t' || c == '\r' || c == '\n')
			continue;
		if (text >= path && (c <= ' ' || c > '~' || c == '"'))
			buf_printf(buf, "%%%02X", c);
		else
			buf_add(buf, &c, 1);
	}
	buf_add(buf, "", 1);
}

static const char *
origin_take(struct origin *origin, CURLU *parsed)
{
	char *scheme = NULL, *host = NULL, *port = NULL, *user = NULL;
	const char *why = MALFORMED;
	int len;

	if (curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) != CURLUE_OK ||
	    curl_url_get(parsed, CURLUPART_HOST, &host, 0) != CURLUE_OK ||
	    curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) !=
		CURLUE_OK)
		goto done;
	origin->secure = strcasecmp(scheme, "https") == 0;
	len = snprintf(origin->authority, ORIGIN_MAX, "%s:%s", host, port);
	if (!origin->secure && strcasecmp(scheme, "http") != 0)
		why = "is neither http nor https";
	else if (curl_url_get(parsed, CURLUPART_USER, &user, 0) == CURLUE_OK)
		why = "holds a user; send an Authorization header by "
		      "\"headers\" instead";
	else if (len < ORIGIN_MAX &&
	    curl_url_get(parsed, CURLUPART_URL, &origin->url, 0) == CURLUE_OK)
		why = NULL;
done:
	curl_free(scheme);
	curl_free(host);
	curl_free(port);
	curl_free(user);
	return (why);
}

const char *
origin_parse(struct origin *origin, const struct origin *base, const char *text)
{
	struct buf tidy = { 0 };
	const char *why = MALFORMED;
	CURLU *parsed;

	memset(origin, 0, sizeof(*origin));
	if ((parsed = curl_url()) == NULL)
		return ("cannot be read: out of memory");
	origin_tidy(&tidy, text);
	if (tidy.failed)
		goto done;
	if (base != NULL &&
	    curl_url_set(parsed, CURLUPART_URL, base->url, 0) != CURLUE_OK)
		goto done;
	if (curl_url_set(parsed, CURLUPART_URL, tidy.data, 0) == CURLUE_OK)
		why = origin_take(origin, parsed);
done:
	curl_url_cleanup(parsed);
	buf_free(&tidy);
	return (why);
}

int
origin_is_same(const struct origin *a, const struct origin *b)
{
	return (a->url != NULL && b->url != NULL && a->secure == b->secure &&
	    strcasecmp(a->authority, b->authority) == 0);
}

void
origin_free(struct origin *origin)
{
	curl_free(origin->url);
	origin->url = NULL;
}
