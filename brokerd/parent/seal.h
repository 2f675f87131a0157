#ifndef SEAL_H
#define SEAL_H

#include "audit_proto.h"
#include "imsg.h"

struct seal_key;

/* NULL if it fails, with the reason in config_fault. */
struct seal_key *seal_read_key(const char *place, const char *path);
void seal_free_key(struct seal_key *key);

/* Takes the key over, or NULL for none. */
void seal_use_key(struct seal_key *key);

/* For each new engine. */
void seal_start_chain(void);

/* Fills in the names of the chain and of the key. */
void seal_describe(struct audit_target *target);

/* IMSG_SEAL, from the engine. */
int seal_on_request(void *arg, struct imsg *imsg);

#endif
