#ifndef TRANSFER_H
#define TRANSFER_H

#include <curl/curl.h>

#include "fields.h"
#include "http.h"
#include "origin.h"

/* One HTTP request on the wire.  It is never sent twice. */
struct transfer {
	/* The caller's. */
	const char *method;
	struct origin target;
	struct fields headers;
	struct span body;
	const char *token;
	int cookies;
	uint64_t timeout_ms;

	/* The first two may not start or stop a transfer.  -1 ends this one. */
	void (*head)(void *arg);
	int (*data)(void *arg, struct span bytes);
	void (*done)(void *arg, enum http_outcome outcome, const char *fault);
	void *arg;

	/* The response. */
	int status;
	struct fields response;

	/* Private. */
	CURL *easy;
	struct curl_slist *lines;
	size_t head_bytes, head_lines;
	int sends;
};

int transfer_init(void);

/* Returns NULL, or why it was not sent. */
const char *transfer_start(struct transfer *transfer);

/* It may be started again afterwards.  The response is kept until then. */
void transfer_stop(struct transfer *transfer);

#endif
