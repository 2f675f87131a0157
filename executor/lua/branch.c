/*
 * parallel and sleep.  Each call of parallel is a group, which runs its
 * branches as coroutines.  A branch that must wait parks: it yields to its
 * group.  A group with nothing to run parks the branch that it is in.  Where
 * there is no branch, or Lua cannot yield, the waiting is done on the spot.
 */

#include <string.h>

#include <lauxlib.h>

#include "branch.h"
#include "channel.h"
#include "job.h"
#include "report.h"
#include "value.h"

/* The stack of a group.  It keeps the group and its branches alive. */
enum {
	AT_ITEMS = 1,
	AT_FUNCTION, /* nil if the items are functions */
	AT_GROUP,
	AT_RESULTS,
	AT_BRANCHES
};

enum outcome {
	OUTCOME_LIST,
	OUTCOME_VALUES,
	OUTCOME_SETTLED
};

struct branch {
	struct group *group;
	lua_State *thread;
	lua_Integer item;
	int parked, ready;
	struct wait *wait;   /* what it is parked on: this */
	struct group *inner; /* or this */
	STAILQ_ENTRY(branch) queue, all;
};

struct group {
	enum outcome outcome;
	lua_Integer count, started, live, limit, made;
	struct branch *outer; /* set while that is parked on this */
	STAILQ_HEAD(, branch) ready, idle, all;
};

/* The branch that a yield from here would park, or NULL. */
struct branch *
branch_to_park(lua_State *L)
{
	return (lua_isyieldable(L) ? BRANCH_OF(L) : NULL);
}

int
branch_is_parked(const struct branch *b)
{
	return (b != NULL && b->parked);
}

static void
branch_wake(void *sleeper)
{
	struct branch *b;

	for (b = sleeper; b != NULL && !b->ready; b = b->group->outer) {
		b->ready = 1;
		STAILQ_INSERT_TAIL(&b->group->ready, b, queue);
	}
}

/* Pushes an idle wait, which must stay on the stack while it is pending. */
struct wait *
branch_new_wait(lua_State *L)
{
	struct wait *w = lua_newuserdatauv(L, sizeof(*w), 0);

	*w = (struct wait){ 0 };
	return (w);
}

/* Goes on in "then" once a pending wait is over.  Return its result. */
int
branch_await(lua_State *L, struct wait *w, lua_KContext context,
    lua_KFunction then)
{
	struct branch *b = branch_to_park(L);

	if (b != NULL) {
		w->wake = branch_wake;
		w->sleeper = b;
		b->wait = w;
		b->parked = 1;
		return (lua_yieldk(L, 0, context, then));
	}
	wait_finish(w);
	return (then(L, LUA_OK, context));
}

/* Withdraws all that the group waits for.  Its branches never run again. */
static void
branch_abandon(struct group *g)
{
	struct branch *b;

	g->outer = NULL;
	STAILQ_FOREACH(b, &g->all, all)
	{
		if (b->wait != NULL)
			wait_clear(b->wait);
		if (b->inner != NULL)
			branch_abandon(b->inner);
	}
}

static int
branch_done(lua_State *L, int status, lua_KContext unused)
{
	lua_pushboolean(L, status == LUA_OK || status == LUA_YIELD);
	return (2);
}

/* Takes a handler or nil, a function and its arguments; gives a value and ok.
 */
static int
branch_body(lua_State *L)
{
	return (branch_done(L,
	    lua_pcallk(L, lua_gettop(L) - 2, 1, !lua_isnil(L, 1), 0,
		branch_done),
	    0));
}

static struct branch *
branch_new(lua_State *L, struct group *g)
{
	struct branch *b;

	if ((b = STAILQ_FIRST(&g->idle)) != NULL) {
		STAILQ_REMOVE_HEAD(&g->idle, queue);
		return (b);
	}
	b = lua_newuserdatauv(L, sizeof(*b), 1);
	*b = (struct branch){ .group = g, .thread = lua_newthread(L) };
	BRANCH_OF(b->thread) = b;
	lua_setiuservalue(L, -2, 1);
	lua_rawseti(L, AT_BRANCHES, ++g->made);
	STAILQ_INSERT_TAIL(&g->all, b, all);
	return (b);
}

/* Gives a branch the next item, and returns how many values it takes. */
static int
branch_load(lua_State *L, struct group *g, struct branch *b)
{
	int count;

	b->item = ++g->started;
	g->live++;
	lua_pushcfunction(L, branch_body);
	if (g->outcome == OUTCOME_SETTLED)
		lua_pushnil(L);
	else
		lua_pushcfunction(L, report_handler);
	if (!lua_isnil(L, AT_FUNCTION))
		lua_pushvalue(L, AT_FUNCTION);
	lua_rawgeti(L, AT_ITEMS, b->item);
	/* To a built-in function, a second argument means something else. */
	if (lua_isfunction(L, AT_FUNCTION) && !lua_iscfunction(L, AT_FUNCTION))
		lua_pushinteger(L, b->item);
	count = lua_gettop(L) - AT_BRANCHES;
	lua_xmove(L, b->thread, count);
	return (count - 1);
}

/* Pops a branch's value or error, and stores its result. */
static void
branch_store(lua_State *L, struct group *g, struct branch *b, int ok)
{
	if (g->outcome == OUTCOME_SETTLED) {
		lua_createtable(L, 0, 2);
		lua_insert(L, -2);
		lua_setfield(L, -2, ok ? "value" : "error");
		lua_pushboolean(L, ok);
		lua_setfield(L, -2, "ok");
	} else if (g->outcome == OUTCOME_LIST && lua_isnil(L, -1)) {
		lua_pop(L, 1);
		value_push_null(L);
	}
	lua_rawseti(L, AT_RESULTS, b->item);
	g->live--;
	STAILQ_INSERT_HEAD(&g->idle, b, queue);
}

/* Runs a branch until it parks or ends. */
static void
branch_resume(lua_State *L, struct group *g, struct branch *b, int count)
{
	int status, ok = 0;

	b->parked = b->ready = 0;
	b->wait = NULL;
	b->inner = NULL;
	status = lua_resume(b->thread, L, count, &count);
	if (status == LUA_YIELD && b->parked)
		return;
	if (status == LUA_OK) {
		ok = lua_toboolean(b->thread, -1);
		lua_pop(b->thread, 1);
	}
	if (status == LUA_YIELD)
		lua_pushliteral(L, "attempt to yield out of a parallel branch");
	else
		lua_xmove(b->thread, L, 1);
	if (ok || (status == LUA_OK && g->outcome == OUTCOME_SETTLED)) {
		branch_store(L, g, b, ok);
		return;
	}
	branch_abandon(g);
	channel_flush();
	report_raise_again(L);
}

/* A long list gets no more branches than can have a call open. */
static int
branch_may_start(const struct group *g)
{
	return (g->started < g->count && g->live < g->limit &&
	    (g->outcome == OUTCOME_VALUES || g->live < job.parallel ||
		!wait_is_crowded()));
}

static int
branch_schedule(lua_State *L, int status, lua_KContext unused)
{
	struct group *g = lua_touserdata(L, AT_GROUP);
	struct branch *b;
	lua_Integer i;

	g->outer = NULL;
	while (g->started < g->count || g->live > 0)
		if ((b = STAILQ_FIRST(&g->ready)) != NULL) {
			STAILQ_REMOVE_HEAD(&g->ready, queue);
			branch_resume(L, g, b, 0);
		} else if (branch_may_start(g)) {
			b = branch_new(L, g);
			branch_resume(L, g, b, branch_load(L, g, b));
		} else if ((g->outer = branch_to_park(L)) != NULL) {
			g->outer->inner = g;
			g->outer->parked = 1;
			return (lua_yieldk(L, 0, 0, branch_schedule));
		} else
			wait_step();

	lua_settop(L, AT_RESULTS);
	if (g->outcome != OUTCOME_VALUES)
		return (1);
	luaL_checkstack(L, g->count, "too many results");
	for (i = 1; i <= g->count; i++)
		lua_rawgeti(L, AT_RESULTS, i);
	return (g->count);
}

static int
branch_group(lua_State *L, enum outcome outcome, lua_Integer count,
    lua_Integer limit)
{
	struct group *g;

	lua_settop(L, AT_FUNCTION);
	g = lua_newuserdatauv(L, sizeof(*g), 0);
	*g = (struct group){ .outcome = outcome,
		.count = count,
		.limit = limit };
	STAILQ_INIT(&g->ready);
	STAILQ_INIT(&g->idle);
	STAILQ_INIT(&g->all);
	value_new_array(L, count < INT_MAX ? count : 0);
	lua_newtable(L);
	return (branch_schedule(L, LUA_OK, 0));
}

/* parallel(f, g, ...), or parallel{f, g, ...}, which gives a list. */
static int
branch_parallel(lua_State *L)
{
	enum outcome outcome = OUTCOME_VALUES;
	lua_Integer count, i;

	lua_remove(L, 1);
	count = lua_gettop(L);
	if (count == 1 && lua_istable(L, 1) && !value_is_callable(L, 1)) {
		outcome = OUTCOME_LIST;
		count = value_check_list(L, 1);
	} else {
		lua_createtable(L, count, 0);
		lua_insert(L, 1);
		for (i = count; i > 0; i--)
			lua_rawseti(L, 1, i);
	}
	for (i = 1; i <= count; i++, lua_pop(L, 1)) {
		lua_rawgeti(L, 1, i);
		if (!value_is_callable(L, -1))
			luaL_error(L,
			    "parallel takes functions, but number %I is a %s; "
			    "write function() return tools.name{...} end",
			    i, luaL_typename(L, -1));
	}
	return (branch_group(L, outcome, count, LUA_MAXINTEGER));
}

static int
branch_over_list(lua_State *L, enum outcome outcome)
{
	lua_Integer count = value_check_list(L, 1), limit;

	value_check_callable(L, 2);
	limit = luaL_optinteger(L, 3, LUA_MAXINTEGER);
	luaL_argcheck(L, limit > 0, 3, "the limit must be at least 1");
	return (branch_group(L, outcome, count, limit));
}

static int
branch_map(lua_State *L)
{
	return (branch_over_list(L, OUTCOME_LIST));
}

static int
branch_map_settled(lua_State *L)
{
	return (branch_over_list(L, OUTCOME_SETTLED));
}

static int
branch_slept(lua_State *L, int status, lua_KContext unused)
{
	return (0);
}

static int
branch_sleep(lua_State *L)
{
	lua_Number seconds = luaL_checknumber(L, 1);
	struct wait *w;

	luaL_argcheck(L, seconds >= 0, 1, "seconds must be 0 or more");
	w = branch_new_wait(L);
	wait_sleep(w, seconds);
	return (branch_await(L, w, 0, branch_slept));
}

void
branch_open(lua_State *L)
{
	static const luaL_Reg functions[] = { { "map", branch_map },
		{ "map_settled", branch_map_settled }, { NULL, NULL } };

	BRANCH_OF(L) = NULL; /* new threads copy it */
	lua_register(L, "sleep", branch_sleep);
	luaL_newlib(L, functions);
	lua_createtable(L, 0, 1);
	lua_pushcfunction(L, branch_parallel);
	lua_setfield(L, -2, "__call");
	lua_setmetatable(L, -2);
	lua_setglobal(L, "parallel");
}
