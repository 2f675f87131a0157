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

void branch_open(lua_State *);
struct branch *branch_to_park(lua_State *);
int branch_is_parked(const struct branch *);
struct wait *branch_new_wait(lua_State *);
int branch_await(lua_State *, struct wait *, lua_KContext, lua_KFunction);

#endif
