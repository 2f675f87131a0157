#ifndef JOURNAL_H
#define JOURNAL_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "call.h"
#include "quota.h"

/* A call that a tool has carried out, or may have. */
struct deed {
	RB_ENTRY(deed) by_call;
	SLIST_ENTRY(deed) entry;
	uint64_t order; /* equal calls are answered in the order made */
	const char *tool;
	struct span args;
	enum call_mode mode;
	int read_only;
	char *answer; /* NULL if the state is unknown */
	size_t answer_len;
	size_t size; /* in the quota, with the answer */
};

struct journal {
	struct quota *quota;
	RB_HEAD(deed_tree, deed) earlier; /* the failed run's, not yet used */
	SLIST_HEAD(, deed) done;
	uint64_t done_bytes;
	int overflowed; /* some deed is lost, so it cannot be resumed */
};

struct journal *journal_new(struct quota *quota);
void journal_free(struct journal *journal);

/* A deed that either of these gives must go back to keep or to drop. */
struct deed *journal_begin(struct journal *journal, const struct call *call);
struct deed *journal_take(struct journal *journal, const struct call *call);
void journal_keep(struct journal *journal, struct deed *deed,
    struct span answer);
void journal_drop(struct journal *journal, struct deed *deed);

void journal_overflow(struct journal *journal);
int journal_rewind(struct journal *journal);

#endif
