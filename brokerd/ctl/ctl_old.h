/* The old names, until check.c, proc.c and tool.c use the small headers. */

#ifndef CTL_OLD_H
#define CTL_OLD_H

#include "link.h"
#include "options.h"
#include "text.h"

#define CTL_MESSAGE_MAX LINK_MESSAGE_MAX
#define CTL_PATIENCE_MS LINK_PATIENCE_MS
#define ctl_append options_append
#define ctl_link link
#define ctl_message jsonrpc
#define ctl_options options
#define ctl_words words
#define ctl_link_ask link_ask
#define ctl_link_close link_close
#define ctl_link_code link_code
#define ctl_link_connect link_connect
#define ctl_link_lost link_lost
#define ctl_link_next link_next
#define ctl_link_pollfd link_pollfd
#define ctl_link_request link_request
#define ctl_link_send link_send
#define ctl_link_spawn link_spawn
#define ctl_link_transfer link_transfer
#define ctl_link_wait link_wait
#define ctl_text_die text_die
#define ctl_text_escape text_escape
#define ctl_text_held text_held
#define ctl_text_line text_line
#define ctl_text_print text_print
#define ctl_text_string text_string
#define ctl_text_warn text_warn
#define ctl_text_write text_write

/* ctl_tool.c */
void ctl_tool_init(const struct ctl_words *, size_t);
void ctl_tool_names(struct buf *);
void ctl_tool_call(struct ctl_link *, struct span, struct span);
void ctl_tool_withdraw(struct span);
void ctl_tool_serve(struct ctl_link *);

int ctl_check(const struct ctl_options *);

/* ctl_proc.c */
int ctl_proc_read(pid_t, const char *, struct buf *);
int ctl_proc_number(pid_t, const char *, const char *, int, uint64_t *);
pid_t ctl_proc_child(pid_t, const char *);
int ctl_proc_entries(pid_t, const char *);
int ctl_proc_shares(pid_t, const char *);
int ctl_proc_root_writable(pid_t);

#endif
