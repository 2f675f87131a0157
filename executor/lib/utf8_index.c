/*
 * A loop of utf8.sub over a text must not read the text each time.  So the
 * index of a long string is kept, in a weak table under the string's address.
 * An index holds its string, so that address cannot be reused while it lasts.
 */

#include "args.h"
#include "utf8_index.h"

#define SPACING 64	  /* characters from one kept offset to the next */
#define WORTH_KEEPING 256 /* bytes */

static char kept; /* its address is a key in the registry */

static int
utf8_index_is_continuation(char byte)
{
	return ((byte & 0xc0) == 0x80);
}

static struct utf8_index *
utf8_index_build(lua_State *L, int arg)
{
	struct span text = args_utf8(L, arg);
	struct utf8_index *index;
	size_t count = 0, i;

	index = lua_newuserdatauv(L,
	    sizeof(*index) + (text.len / SPACING + 1) * sizeof(size_t), 1);
	lua_pushvalue(L, arg);
	lua_setiuservalue(L, -2, 1);
	for (i = 0; i < text.len; i++) {
		if (utf8_index_is_continuation(text.p[i]))
			continue;
		if (count % SPACING == 0)
			index->offsets[count / SPACING] = i;
		count++;
	}
	index->text = text;
	index->count = count;
	return (index);
}

static void
utf8_index_push_kept(lua_State *L)
{
	if (lua_rawgetp(L, LUA_REGISTRYINDEX, &kept) != LUA_TNIL)
		return;
	lua_pop(L, 1);
	lua_newtable(L);
	lua_createtable(L, 0, 1);
	lua_pushliteral(L, "v");
	lua_setfield(L, -2, "__mode");
	lua_setmetatable(L, -2);
	lua_pushvalue(L, -1);
	lua_rawsetp(L, LUA_REGISTRYINDEX, &kept);
}

const struct utf8_index *
utf8_index_push(lua_State *L, int arg)
{
	struct span text = args_text(L, arg);

	if (text.len < WORTH_KEEPING)
		return (utf8_index_build(L, arg));
	utf8_index_push_kept(L);
	if (lua_rawgetp(L, -1, text.p) == LUA_TNIL) {
		lua_pop(L, 1);
		utf8_index_build(L, arg);
		lua_pushvalue(L, -1);
		lua_rawsetp(L, -3, text.p);
	}
	lua_remove(L, -2);
	return (lua_touserdata(L, -1));
}

size_t
utf8_index_offset(const struct utf8_index *index, size_t character)
{
	size_t offset, left;

	if (character >= index->count)
		return (index->text.len);
	offset = index->offsets[character / SPACING];
	for (left = character % SPACING; left > 0; left--)
		do
			offset++;
		while (utf8_index_is_continuation(index->text.p[offset]));
	return (offset);
}
