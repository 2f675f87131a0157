/* Turns what a wait brought back into a Lua value, or into an error. */

#include "answer.h"
#include "decode.h"
#include "encode.h"
#include "note.h"

static int
answer_decode(lua_State *L)
{
	const struct wait *w = lua_touserdata(L, 1);

	decode_checked(L, w->answer);
	return (1);
}

/* Pushes the answer and frees it.  At -1, pushes why it cannot be decoded. */
int
answer_take(lua_State *L, struct wait *w)
{
	int status;

	if (buf_len(&w->remark) > 0)
		note_add_remark(L, buf_peek(&w->remark));
	lua_pushcfunction(L, answer_decode);
	lua_pushlightuserdata(L, w);
	status = lua_pcall(L, 1, 1, 0);
	wait_clear(w);
	return (status == LUA_OK ? 0 : -1);
}

/* Replaces the message on top of the stack by an error. */
void
answer_make_error(lua_State *L, enum error_code code)
{
	lua_createtable(L, 0, 3);
	lua_insert(L, -2);
	lua_setfield(L, -2, "message");
	lua_pushinteger(L, code);
	lua_setfield(L, -2, "code");
}

/* Pushes a failed wait's error, whatever it was, as {code, message, data}. */
void
answer_push_error(lua_State *L, struct wait *w)
{
	static const struct encode_options show = { .flags = ENCODE_SHOW };
	int sent = lua_gettop(L) + 1, object;

	if (w->state == WAIT_EXPIRED) {
		lua_pushliteral(L, "timed out; the tool may still have run");
		answer_make_error(L, ERROR_TIME);
		return;
	}
	if (answer_take(L, w) == -1) {
		answer_make_error(L, ERROR_PARSE);
		return;
	}
	object = lua_istable(L, sent);
	if (lua_type(L, sent) == LUA_TSTRING) {
		answer_make_error(L, ERROR_INTERNAL);
		return;
	}
	if (object && lua_getfield(L, sent, "message") == LUA_TSTRING) {
		answer_make_error(L, ERROR_INTERNAL);
		lua_getfield(L, sent, "data");
	} else {
		encode_value(L, sent, &show);
		answer_make_error(L, ERROR_INTERNAL);
		lua_pushvalue(L, sent);
	}
	lua_setfield(L, -2, "data");
	lua_insert(L, sent);
	if (object && lua_getfield(L, sent + 1, "code") != LUA_TNIL)
		lua_setfield(L, sent, "code");
	lua_settop(L, sent);
}
