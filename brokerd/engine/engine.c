/* The state that all modules of the engine share. */

#include <sys/param.h>

#include "engine.h"

#define SPARE_FDS 128

struct engine_conf *conf;
struct policy *engine_policy;
struct channel engine_parent;
int engine_draining;
uint64_t engine_fd_limit;

/* Each executor needs two descriptors, which connections must leave free. */
uint64_t
engine_connection_limit(void)
{
	uint64_t executors = conf->limits.value[LIMIT_EXECUTORS] + conf->pool;
	uint64_t kept = MIN(SPARE_FDS + 2 * executors, engine_fd_limit * 3 / 4);

	return (
	    MIN(conf->limits.value[LIMIT_CONNECTIONS], engine_fd_limit - kept));
}
