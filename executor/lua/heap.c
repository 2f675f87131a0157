/* Makes the Lua state, with all its memory counted by memory.c. */

#include "heap.h"
#include "job.h"
#include "memory.h"

static void
heap_collect(void *thread)
{
	lua_gc(thread, LUA_GCCOLLECT);
}

/*
 * luaL_Buffer gets its allocator from lua_getallocf, and takes a refusal for
 * an answer.  The linker sends it here instead.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
lua_Alloc __wrap_lua_getallocf(lua_State *L, void **context);

lua_Alloc
__wrap_lua_getallocf(lua_State *L, void **context)
{
	*context = L;
	return (memory_demand);
}
/* NOLINTEND(bugprone-reserved-identifier) */

lua_State *
heap_new_state(void)
{
	memory_init(heap_collect, job_out_of_memory);
	return (lua_newstate(memory_offer, NULL));
}
