#ifndef CTL_H
#define CTL_H

#include <sys/types.h>

#include <poll.h>
#include <stdint.h>
#include <stdio.h>

#include "buf.h"

#define CTL_MESSAGE_MAX (64 << 20) /* the highest "limit message" */
#define CTL_PATIENCE_MS 60000	   /* for any answer but a run's */

enum ctl_exit {
	CTL_OK,
	CTL_FAILED, /* the program, a wall or a tool server */
	CTL_TROUBLE
};

struct ctl_words {
	const char **word;
	size_t count;
};

struct ctl_options {
	const char *operand, *socket, *config, *servers, *input;
	struct ctl_words lines, tools, limits;
	int json, raw;
};

/* A connection to brokerd.  A private one has a pid. */
struct ctl_link {
	int fd;
	pid_t pid;
	struct buf in, out;
	unsigned int last_id;
};

/* Any member may be absent.  Valid until the link is read again. */
struct ctl_message {
	struct span id, method, params, result, error;
};

/* ctl.c: brokerd, started under the name brokerctl. */
int ctl_main(int, char *[]);
void ctl_append(struct ctl_words *, const char *);

/* ctl_text.c */
void ctl_text_escape(struct buf *, struct span, int);
void ctl_text_write(FILE *, struct span);
void ctl_text_print(FILE *, struct span);
const char *ctl_text_string(struct buf *);
const char *ctl_text_line(struct buf *, struct span);
struct span ctl_text_held(const struct buf *);
void ctl_text_warn(const char *, ...) PRINTFLIKE(1, 2);
_Noreturn void ctl_text_die(const char *, ...) PRINTFLIKE(1, 2);

/* ctl_link.c */
void ctl_link_connect(struct ctl_link *, const char *);
void ctl_link_spawn(struct ctl_link *, const struct ctl_options *, int);
void ctl_link_send(struct ctl_link *, struct buf *);
void ctl_link_request(struct ctl_link *, const char *, struct span);
struct pollfd ctl_link_pollfd(const struct ctl_link *);
int ctl_link_transfer(struct ctl_link *);
int ctl_link_next(struct ctl_link *, struct ctl_message *);
int ctl_link_wait(struct ctl_link *, struct ctl_message *);
long ctl_link_code(const struct ctl_message *);
struct span ctl_link_ask(struct ctl_link *, const char *, struct span);
int ctl_link_close(struct ctl_link *);
_Noreturn void ctl_link_lost(struct ctl_link *);

/* ctl_tool.c */
void ctl_tool_init(const struct ctl_words *, size_t);
void ctl_tool_names(struct buf *);
void ctl_tool_call(struct ctl_link *, struct span, struct span);
void ctl_tool_withdraw(struct span);
void ctl_tool_serve(struct ctl_link *);

/* The commands.  Each returns an enum ctl_exit. */
int ctl_run(const struct ctl_options *);
int ctl_check(const struct ctl_options *);
int ctl_ask_status(const struct ctl_options *);
int ctl_ask_runs(const struct ctl_options *);
int ctl_ask_kill(const struct ctl_options *);
int ctl_ask_reload(const struct ctl_options *);
int ctl_ask_tools(const struct ctl_options *);

/* ctl_proc.c */
int ctl_proc_read(pid_t, const char *, struct buf *);
int ctl_proc_number(pid_t, const char *, const char *, int, uint64_t *);
pid_t ctl_proc_child(pid_t, const char *);
int ctl_proc_entries(pid_t, const char *);
int ctl_proc_shares(pid_t, const char *);
int ctl_proc_root_writable(pid_t);

#endif
