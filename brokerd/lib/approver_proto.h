/*
 * What the engine and the parent say about an approving command.  The id of
 * each message names a question.
 *
 *	IMSG_APPROVER_START	the command's path, a NUL, and its input
 *	IMSG_APPROVER_STOP	nothing: no answer is wanted any more
 *	IMSG_APPROVED		back to the engine: uint32_t, enum approver_end
 */

#ifndef APPROVER_PROTO_H
#define APPROVER_PROTO_H

/* Of the message limit, what a question leaves free for its envelope. */
#define APPROVER_ROOM 600

enum approver_end {
	APPROVER_FAILED, /* it did not start, or a signal ended it */
	APPROVER_REFUSED,
	APPROVER_ALLOWED
};

#endif
