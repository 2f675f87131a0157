#ifndef IMSG_H
#define IMSG_H

#include <stdint.h>

#include "buf.h"

#define IMSG_HAS_FD 0x1
#define IMSG_DEFAULT_MAX 4096

struct imsg_hdr {
	uint16_t type;
	uint16_t flags;
	uint32_t len; /* of the payload */
	uint32_t id;
};

/* The data is valid until the next imsg_get, imsgbuf_read or imsgbuf_clear. */
struct imsg {
	struct imsg_hdr hdr;
	struct span data;
	int fd;
};

struct imsgbuf {
	int fd, fdpass;
	size_t maxsize;
	struct buf r, w;
	struct buf rfds, wfds; /* descriptors on their way in and out */
	uint64_t written;
};

void imsgbuf_init(struct imsgbuf *ibuf, int fd);
void imsgbuf_allow_fdpass(struct imsgbuf *ibuf);
void imsgbuf_set_maxsize(struct imsgbuf *ibuf, size_t maxsize);
int imsgbuf_read(struct imsgbuf *ibuf);
int imsgbuf_write(struct imsgbuf *ibuf);
int imsgbuf_flush(struct imsgbuf *ibuf);
size_t imsgbuf_queuelen(const struct imsgbuf *ibuf);
void imsgbuf_clear(struct imsgbuf *ibuf);

int imsg_get(struct imsgbuf *ibuf, struct imsg *imsg);
int imsg_get_buf(struct imsg *imsg, void *data, size_t len);
int imsg_get_data(struct imsg *imsg, void *data, size_t len);
int imsg_get_span(struct imsg *imsg, struct span *span, size_t len);
int imsg_get_fd(struct imsg *imsg);
void imsg_free(struct imsg *imsg);

int imsg_compose(struct imsgbuf *ibuf, int type, uint32_t id, int fd,
    const void *data, size_t len);
int imsg_composev(struct imsgbuf *ibuf, int type, uint32_t id, int fd,
    const struct span *parts, size_t count);

#endif
