/* Fetches a time zone's file from the engine, since no file can be opened. */

#include "answer.h"
#include "wait.h"
#include "zone.h"

int
zone_fetch(lua_State *L, struct span name)
{
	struct wait w = { 0 };

	if (name.len > ZONE_NAME_MAX) {
		lua_pushliteral(L, "no such time zone");
		return (-1);
	}
	wait_question(&w, IMSG_ZONE, name, (struct span){ NULL, 0 });
	wait_finish(&w);
	if (w.state != WAIT_BYTES) {
		answer_push_error(L, &w);
		lua_getfield(L, -1, "message");
		lua_remove(L, -2);
		return (-1);
	}
	lua_pushlstring(L, w.answer.p, w.answer.len);
	wait_clear(&w);
	return (0);
}
