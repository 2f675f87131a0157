/* TLS under a stream, by libevent's OpenSSL bufferevent. */

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "tls_stream.h"

static int
tls_stream_read(struct stream *stream, int on)
{
	if (on)
		return (bufferevent_enable(stream->layer_state, EV_READ));
	return (bufferevent_disable(stream->layer_state, EV_READ));
}

static int
tls_stream_write(struct stream *stream, struct span data)
{
	return (bufferevent_write(stream->layer_state, data.p, data.len));
}

static size_t
tls_stream_unsent(const struct stream *stream)
{
	return (
	    evbuffer_get_length(bufferevent_get_output(stream->layer_state)));
}

static void
tls_stream_shutdown(struct stream *stream)
{
	if (SSL_shutdown(bufferevent_openssl_get_ssl(stream->layer_state)) < 0)
		ERR_clear_error();
}

static void
tls_stream_close(struct stream *stream)
{
	bufferevent_free(stream->layer_state);
}

static void
tls_stream_on_input(struct bufferevent *tls, void *arg)
{
	size_t len = evbuffer_get_length(bufferevent_get_input(tls));
	struct stream *stream = arg;
	char *room;

	if ((room = buf_reserve(&stream->in, len)) != NULL)
		stream->in.wpos += bufferevent_read(tls, room, len);
	stream_arrived(stream);
}

static void
tls_stream_on_written(struct bufferevent *tls, void *arg)
{
	stream_written(arg);
}

static void
tls_stream_on_event(struct bufferevent *tls, short what, void *arg)
{
	/* An error left in OpenSSL's queue would fail another connection. */
	ERR_clear_error();
	if (!(what & BEV_EVENT_CONNECTED))
		stream_drop(arg);
}

/* For a stream that has not begun to read. */
int
tls_stream_accept(struct stream *stream, SSL_CTX *context)
{
	static const struct stream_layer layer = { tls_stream_read,
		tls_stream_write, tls_stream_unsent, tls_stream_shutdown,
		tls_stream_close };
	struct bufferevent *tls;
	SSL *ssl;

	/* libevent would not notice if it failed to set the socket. */
	if ((ssl = SSL_new(context)) == NULL ||
	    SSL_set_fd(ssl, stream->rfd) != 1) {
		SSL_free(ssl);
		return (-1);
	}
	tls = bufferevent_openssl_socket_new(loop, stream->rfd, ssl,
	    BUFFEREVENT_SSL_ACCEPTING,
	    BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
	if (tls == NULL)
		return (-1);
	bufferevent_setcb(tls, tls_stream_on_input, tls_stream_on_written,
	    tls_stream_on_event, stream);
	stream->layer = &layer;
	stream->layer_state = tls;
	return (0);
}
