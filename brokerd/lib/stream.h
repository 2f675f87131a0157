#ifndef STREAM_H
#define STREAM_H

#include "brokerd.h"
#include "buf.h"

enum stream_phase {
	STREAM_OPEN,
	STREAM_CLOSING, /* its last output is being written */
	STREAM_DEAD	/* it is released in this turn of the loop */
};

struct stream;

/* What a stream tells its owner.  Only "release" may free the stream. */
struct stream_ops {
	void (*input)(void *arg); /* there is more in "in", or at_end is set */
	void (*drained)(void *arg); /* all output is written */
	void (*timeout)(void *arg); /* of stream_timeout */
	void (*release)(void *arg); /* it is over: call stream_free */
};

/* What stands between a stream and its descriptor, as TLS does. */
struct stream_layer {
	int (*read)(struct stream *stream, int on);
	int (*write)(struct stream *stream, struct span data); /* all of it */
	size_t (*unsent)(const struct stream *stream);
	void (*shutdown)(struct stream *stream);
	void (*close)(struct stream *stream); /* the descriptor too */
};

/* Take bytes from "in".  Add bytes to "out", then call stream_flush. */
struct stream {
	struct buf in, out;
	enum stream_phase phase;
	int rfd, wfd;
	int reading, at_end, shut;
	struct event readable, writable, timer;
	const struct stream_ops *ops;
	void *arg;
	const struct stream_layer *layer; /* or NULL */
	void *layer_state;
};

void stream_init(struct stream *stream, int rfd, int wfd,
    const struct stream_ops *ops, void *arg);
void stream_read(struct stream *stream, int on);
void stream_flush(struct stream *stream);
size_t stream_unsent(const struct stream *stream);
int stream_peer_gone(const struct stream *stream);
void stream_timeout(struct stream *stream, uint64_t ms);
void stream_close(struct stream *stream, uint64_t patience_ms);
void stream_drop(struct stream *stream);
void stream_free(struct stream *stream);

/* For a layer: it has added to "in"; it has written all that it was given. */
void stream_arrived(struct stream *stream);
void stream_written(struct stream *stream);

#endif
