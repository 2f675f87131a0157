/*
 * What a run's calls did.  If the run fails, the next can resume it: a call
 * that was made before gets its earlier answer, and is not made again.
 */

#include <stdlib.h>
#include <string.h>

#include "journal.h"

static int
journal_compare_calls(const struct deed *a, const struct deed *b)
{
	int order;

	if ((order = strcmp(a->tool, b->tool)) != 0)
		return (order);
	if (a->args.len != b->args.len)
		return (a->args.len < b->args.len ? -1 : 1);
	return (memcmp(a->args.p, b->args.p, a->args.len));
}

static int
journal_compare(const struct deed *a, const struct deed *b)
{
	int order = journal_compare_calls(a, b);

	if (order != 0 || a->order == b->order)
		return (order);
	return (a->order < b->order ? -1 : 1);
}

RB_GENERATE_INTERNAL(deed_tree, deed, by_call, journal_compare,
    __attribute__((unused)) static)

struct journal *
journal_new(struct quota *quota)
{
	struct journal *journal;

	if ((journal = calloc(1, sizeof(*journal))) != NULL)
		journal->quota = quota;
	return (journal);
}

/* The tool did nothing, or the program has been told all that is known. */
void
journal_drop(struct journal *journal, struct deed *deed)
{
	quota_give(journal->quota, deed->size);
	free(deed->answer);
	free(deed);
}

/*
 * Gives up on this run's deeds.  The failed run's stay, so that this run still
 * repeats none of them.
 */
void
journal_overflow(struct journal *journal)
{
	struct deed *deed;

	journal->overflowed = 1;
	journal->done_bytes = 0;
	while ((deed = SLIST_FIRST(&journal->done)) != NULL) {
		SLIST_REMOVE_HEAD(&journal->done, entry);
		journal_drop(journal, deed);
	}
}

void
journal_free(struct journal *journal)
{
	struct deed *deed;

	if (journal == NULL)
		return;
	journal_overflow(journal);
	while ((deed = RB_ROOT(&journal->earlier)) != NULL) {
		RB_REMOVE(deed_tree, &journal->earlier, deed);
		journal_drop(journal, deed);
	}
	free(journal);
}

/* Memory that counts against the quota.  Without it, the journal overflows. */
static void *
journal_alloc(struct journal *journal, size_t size)
{
	void *room = NULL;

	if (!journal->overflowed &&
	    quota_obstacle(journal->quota, size) == NULL)
		room = malloc(size);
	if (room == NULL)
		journal_overflow(journal);
	else
		quota_take(journal->quota, size);
	return (room);
}

/* For a call that is about to be relayed.  NULL after an overflow. */
struct deed *
journal_begin(struct journal *journal, const struct call *call)
{
	static uint64_t order;
	size_t tool_size = strlen(call->tool) + 1;
	size_t size = sizeof(struct deed) + tool_size + call->args.len;
	struct deed *deed;
	char *room;

	if ((deed = journal_alloc(journal, size)) == NULL)
		return (NULL);
	*deed = (struct deed){ .order = ++order,
		.mode = call->mode,
		.read_only = call->described.read_only,
		.size = size };
	room = (char *)(deed + 1);
	deed->tool = memcpy(room, call->tool, tool_size);
	deed->args.p = memcpy(room + tool_size, call->args.p, call->args.len);
	deed->args.len = call->args.len;
	return (deed);
}

/* The failed run's first unused deed with this tool and these arguments. */
struct deed *
journal_take(struct journal *journal, const struct call *call)
{
	struct deed wanted = { .tool = call->tool, .args = call->args }, *deed;

	deed = RB_NFIND(deed_tree, &journal->earlier, &wanted);
	if (deed == NULL || journal_compare_calls(deed, &wanted) != 0)
		return (NULL);
	return (RB_REMOVE(deed_tree, &journal->earlier, deed));
}

/* The answer is absent if the state is unknown, or if the deed has its own. */
void
journal_keep(struct journal *journal, struct deed *deed, struct span answer)
{
	if (answer.p != NULL &&
	    (deed->answer = journal_alloc(journal, answer.len)) != NULL) {
		memcpy(deed->answer, answer.p, answer.len);
		deed->answer_len = answer.len;
		deed->size += answer.len;
	}
	if (journal->overflowed) {
		journal_drop(journal, deed);
		return;
	}
	SLIST_INSERT_HEAD(&journal->done, deed, entry);
	journal->done_bytes += deed->size;
}

/* Offers every deed to the next run.  Returns 0 if there is none. */
int
journal_rewind(struct journal *journal)
{
	struct deed *deed;

	while ((deed = SLIST_FIRST(&journal->done)) != NULL) {
		SLIST_REMOVE_HEAD(&journal->done, entry);
		RB_INSERT(deed_tree, &journal->earlier, deed);
	}
	journal->done_bytes = 0;
	return (!RB_EMPTY(&journal->earlier));
}
