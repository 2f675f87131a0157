#ifndef BRANCH_H
#define BRANCH_H

#include <lua.h>

#include "wait.h"

struct branch;

/*
 * The branch that a thread is part of, if the thread is the branch's own or
 * was resumed from it with a way to yield.  The program may not resume it.
 */
#define BRANCH_OF(L) (*(struct branch **)lua_getextraspace(L))

void branch_open(lua_State *L);
struct branch *branch_to_park(lua_State *L);
int branch_is_parked(const struct branch *b);
struct wait *branch_new_wait(lua_State *L);
int branch_await(lua_State *L, struct wait *w, lua_KContext context,
    lua_KFunction then);

/*
 * A Lua function that takes a function and a timeout, and calls the function
 * in a branch.  Gives {ok, value} or {ok, error}, or nil if the time ran out.
 */
int branch_call_within(lua_State *L);

#endif
