#ifndef ORIGIN_H
#define ORIGIN_H

#define ORIGIN_MAX 320

/* An http or https URL with no user in it.  All zero is none. */
struct origin {
	char *url;
	int secure;
	char authority[ORIGIN_MAX]; /* host:port, which holds no secret */
};

/*
 * Reads a URL as people write it, which may be relative if there is a base.
 * Returns NULL, or what is wrong with it, as in "is malformed".
 */
const char *origin_parse(struct origin *origin, const struct origin *base,
    const char *text);
int origin_is_same(const struct origin *a, const struct origin *b);
void origin_free(struct origin *origin);

#endif
