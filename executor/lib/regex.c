/* The regex module: PCRE2, in Unicode, with no JIT and with bounded work. */

#define PCRE2_CODE_UNIT_WIDTH 8

#include <ctype.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "args.h"
#include "memory.h"
#include "modules.h"
#include "value.h"

#define REGEX_GROUPS 99
#define REGEX_STEPS 10000000 /* from one place in the subject */
#define REGEX_HEAP_KB 32768  /* for backtracking */
#define REGEX_LONG 4096	     /* bytes of a subject; see regex_match_nearby */
#define REGEX_NEARBY 512     /* a part of what is left of it */

/* A search through one subject. */
struct search {
	const pcre2_code *code;
	const pcre2_code *stepwise; /* the same, with no look ahead; or NULL */
	struct span subject;
	uint32_t groups;
	size_t next;	 /* where to look from */
	int after_empty; /* the last match was empty */
	/* A copy, because a callback may search too. */
	PCRE2_SIZE found[2 * (REGEX_GROUPS + 1)];
};

/* Made at first use.  The address of cache is its key in the registry. */
static struct {
	pcre2_compile_context *compile;
	pcre2_match_context *match;
	pcre2_match_data *data;
	lua_State *thread; /* that is inside PCRE2, or NULL */
	char cache;
} regex;

static void *
regex_alloc(size_t size, void *unused)
{
	return (memory_alloc(regex.thread, size));
}

static void
regex_free(void *block, void *unused)
{
	memory_free(block);
}

static int
regex_collect(lua_State *L)
{
	pcre2_code **code = lua_touserdata(L, 1);

	pcre2_code_free(*code);
	*code = NULL;
	return (0);
}

static void
regex_setup(lua_State *L)
{
	pcre2_general_context *general;

	lua_newtable(L);
	lua_createtable(L, 0, 1);
	lua_pushliteral(L, "v");
	lua_setfield(L, -2, "__mode");
	lua_setmetatable(L, -2);
	lua_rawsetp(L, LUA_REGISTRYINDEX, &regex.cache);
	/* memory_alloc does not fail, so these do not. */
	regex.thread = L;
	general = pcre2_general_context_create(regex_alloc, regex_free, NULL);
	regex.compile = pcre2_compile_context_create(general);
	regex.match = pcre2_match_context_create(general);
	regex.data = pcre2_match_data_create(REGEX_GROUPS + 1, general);
	regex.thread = NULL;
	pcre2_set_newline(regex.compile, PCRE2_NEWLINE_ANYCRLF);
	pcre2_set_match_limit(regex.match, REGEX_STEPS);
	pcre2_set_heap_limit(regex.match, REGEX_HEAP_KB);
}

/* A Lua pattern is a valid regex too, and would quietly find nothing. */
static void
regex_refuse_lua(lua_State *L, struct span pattern)
{
	const char *p;

	if (memchr(pattern.p, '\\', pattern.len) != NULL)
		return;
	for (p = pattern.p; (p = strchr(p, '%')) != NULL; p++)
		if (p[1] != '\0' && strchr("adswDSW", p[1]) != NULL &&
		    p[2] != '\0' && strchr("+*%", p[2]) != NULL)
			args_fail(L,
			    "%s is a Lua pattern; a regex has \\d for %%d, as "
			    "in [[\\d+]], and \\%% for a percent sign",
			    args_sample(L, pattern));
}

/* Pushes a userdata that owns the compiled pattern. */
static void
regex_compile(lua_State *L, struct span pattern, const char *flags,
    uint32_t options)
{
	PCRE2_UCHAR why[160];
	PCRE2_SIZE offset;
	pcre2_code **code;
	int error;

	if (flags[strspn(flags, "imsxgu")] != '\0')
		args_fail(L, "the flags are i, m, s and x");
	options |= PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
	options |= (strchr(flags, 'i') != NULL ? PCRE2_CASELESS : 0) |
	    (strchr(flags, 'm') != NULL ? PCRE2_MULTILINE : 0) |
	    (strchr(flags, 's') != NULL ? PCRE2_DOTALL : 0) |
	    (strchr(flags, 'x') != NULL ? PCRE2_EXTENDED : 0);
	regex_refuse_lua(L, pattern);
	if (memchr(pattern.p, '\b', pattern.len) != NULL)
		args_fail(L,
		    "in quotes Lua reads \\b as a backspace; write "
		    "the pattern as [[\\bword\\b]]");
	code = access_scratch(L, 1, sizeof(pcre2_code *));
	if (luaL_newmetatable(L, "regex")) {
		lua_pushcfunction(L, regex_collect);
		lua_setfield(L, -2, "__gc");
	}
	lua_setmetatable(L, -2);
	regex.thread = L;
	*code = pcre2_compile((PCRE2_SPTR)pattern.p, pattern.len, options,
	    &error, &offset, regex.compile);
	regex.thread = NULL;
	if (*code == NULL) {
		pcre2_get_error_message(error, why, sizeof(why));
		args_fail(L, "bad pattern %s at offset %I: %s",
		    args_sample(L, pattern), (lua_Integer)offset, why);
	}
}

/* Takes the subject, the pattern and the flags; leaves the code on top. */
static void
regex_start(lua_State *L, struct search *search, int flags_arg)
{
	enum {
		CACHE = 1,
		KEY,
		CODE
	};
	struct span subject = args_utf8(L, 1), pattern = args_text(L, 2);
	const char *flags = luaL_optstring(L, flags_arg, "");

	lua_settop(L, flags_arg);
	/* An allocation in PCRE2 may collect, and there is one match block. */
	if (regex.thread != NULL)
		args_fail(L, "a finalizer cannot search during a search");
	if (regex.data == NULL)
		regex_setup(L);
	lua_rawgetp(L, LUA_REGISTRYINDEX, &regex.cache);
	lua_pushfstring(L, "%d %s", (int)strlen(flags), flags);
	lua_pushvalue(L, 2);
	lua_concat(L, 2);
	lua_pushvalue(L, flags_arg + KEY);
	if (lua_rawget(L, flags_arg + CACHE) == LUA_TNIL) {
		lua_pop(L, 1);
		regex_compile(L, pattern, flags, 0);
		lua_pushvalue(L, flags_arg + KEY);
		lua_pushvalue(L, flags_arg + CODE);
		lua_rawset(L, flags_arg + CACHE);
	}
	search->code = *(pcre2_code **)lua_touserdata(L, flags_arg + CODE);
	search->subject = subject;
	search->stepwise = NULL;
	search->next = 0;
	search->after_empty = 0;
	if (pcre2_pattern_info(search->code, PCRE2_INFO_CAPTURECOUNT,
		&search->groups) != 0 ||
	    search->groups > REGEX_GROUPS)
		args_fail(L, "a pattern has at most %d groups", REGEX_GROUPS);
}

/* Whether PCRE2 may look ahead for a letter in both of its cases. */
static int
regex_seeks_both_cases(const struct search *search, struct span pattern,
    const char *flags)
{
	uint32_t first = 0, last = 0;

	pcre2_pattern_info(search->code, PCRE2_INFO_FIRSTCODEUNIT, &first);
	pcre2_pattern_info(search->code, PCRE2_INFO_LASTCODEUNIT, &last);
	if (!isalpha(first & 0xff) && !isalpha(last & 0xff))
		return (0);
	/* [Aa] is compiled as a caseless a. */
	return (strchr(flags, 'i') != NULL ||
	    memmem(pattern.p, pattern.len, "(?", 2) != NULL ||
	    memchr(pattern.p, '[', pattern.len) != NULL);
}

/* As regex_start, for a search that goes on after its first match. */
static void
regex_start_all(lua_State *L, struct search *search, int flags_arg)
{
	const char *flags;

	regex_start(L, search, flags_arg);
	flags = luaL_optstring(L, flags_arg, "");
	if (search->subject.len < REGEX_LONG ||
	    !regex_seeks_both_cases(search, args_text(L, 2), flags))
		return;
	regex_compile(L, args_text(L, 2), flags,
	    PCRE2_NO_START_OPTIMIZE | PCRE2_USE_OFFSET_LIMIT);
	search->stepwise = *(pcre2_code **)lua_touserdata(L, -1);
}

static int
regex_run(lua_State *L, const struct search *search, const pcre2_code *code)
{
	uint32_t options = PCRE2_NO_UTF_CHECK;
	int status;

	if (search->after_empty)
		options |= PCRE2_NOTEMPTY_ATSTART;
	regex.thread = L;
	status = pcre2_match(code, (PCRE2_SPTR)search->subject.p,
	    search->subject.len, search->next, options, regex.data,
	    regex.match);
	regex.thread = NULL;
	return (status);
}

/*
 * Before each match PCRE2 seeks both cases of a letter, and reads all the rest
 * of the subject if one is absent.  Many matches would take quadratic time.  So
 * the next is first tried place by place, for about as long as that would take.
 */
static int
regex_match_nearby(lua_State *L, const struct search *search)
{
	size_t left = search->subject.len - search->next;
	int status;

	if (search->stepwise == NULL || search->next == 0)
		return (PCRE2_ERROR_NOMATCH);
	pcre2_set_offset_limit(regex.match, search->next + left / REGEX_NEARBY);
	status = regex_run(L, search, search->stepwise);
	pcre2_set_offset_limit(regex.match, PCRE2_UNSET);
	return (status);
}

static int
regex_next(lua_State *L, struct search *search)
{
	PCRE2_UCHAR why[160];
	int status;

	if ((status = regex_match_nearby(L, search)) < 0)
		status = regex_run(L, search, search->code);
	if (status == PCRE2_ERROR_NOMATCH)
		return (0);
	if (status < 0) {
		pcre2_get_error_message(status, why, sizeof(why));
		args_fail(L,
		    "the search gave up (%s); avoid nested repeats such as "
		    "(a+)+, or search shorter pieces",
		    why);
	}
	memcpy(search->found, pcre2_get_ovector_pointer(regex.data),
	    2 * (search->groups + 1) * sizeof(search->found[0]));
	if (search->found[0] < search->next ||
	    search->found[1] < search->found[0])
		args_fail(L, "\\K moved the match out of order");
	search->next = search->found[1];
	search->after_empty = search->found[0] == search->found[1];
	return (1);
}

/* Empty if the group took no part. */
static struct span
regex_group(const struct search *search, uint32_t group)
{
	const PCRE2_SIZE *found = search->found + 2 * group;

	if (found[0] == PCRE2_UNSET)
		return (SPAN(""));
	return (
	    (struct span){ search->subject.p + found[0], found[1] - found[0] });
}

/* As string.match: the groups, or the whole match if there are none. */
static int
regex_push_groups(lua_State *L, const struct search *search)
{
	struct span text;
	uint32_t i;

	luaL_checkstack(L, search->groups + LUA_MINSTACK, NULL);
	for (i = search->groups > 0 ? 1 : 0; i <= search->groups; i++) {
		text = regex_group(search, i);
		if (search->found[2 * i] == PCRE2_UNSET)
			lua_pushnil(L);
		else
			lua_pushlstring(L, text.p, text.len);
	}
	return (search->groups > 0 ? (int)search->groups : 1);
}

static int
regex_test(lua_State *L)
{
	struct search search;

	regex_start(L, &search, 3);
	lua_pushboolean(L, regex_next(L, &search));
	return (1);
}

static int
regex_match(lua_State *L)
{
	struct search search;

	regex_start(L, &search, 3);
	if (regex_next(L, &search))
		return (regex_push_groups(L, &search));
	lua_pushnil(L);
	return (1);
}

/* Pushes a table of the groups, by number and by any names that they have. */
static void
regex_push_table(lua_State *L, const struct search *search)
{
	uint32_t names = 0, size = 0, i;
	PCRE2_SPTR entry = NULL;

	lua_createtable(L, search->groups, 0);
	for (i = 1; i <= search->groups; i++)
		access_append(L, -1, regex_group(search, i));
	pcre2_pattern_info(search->code, PCRE2_INFO_NAMECOUNT, &names);
	pcre2_pattern_info(search->code, PCRE2_INFO_NAMEENTRYSIZE, &size);
	pcre2_pattern_info(search->code, PCRE2_INFO_NAMETABLE, &entry);
	for (i = 0; i < names; i++, entry += size) {
		lua_rawgeti(L, -1, entry[0] << 8 | entry[1]);
		lua_setfield(L, -2, (const char *)entry + 2);
	}
}

static int
regex_find_all(lua_State *L)
{
	struct search search;
	int result;

	regex_start_all(L, &search, 3);
	value_new_array(L, 0);
	result = lua_gettop(L);
	while (regex_next(L, &search))
		if (search.groups > 1) {
			regex_push_table(L, &search);
			access_add(L, result);
		} else
			access_append(L, result,
			    regex_group(&search, search.groups));
	return (1);
}

static int
regex_split(lua_State *L)
{
	struct search search;
	size_t start = 0;

	regex_start_all(L, &search, 3);
	value_new_array(L, 0);
	while (regex_next(L, &search)) {
		/* An empty match cuts only between two characters. */
		if (search.after_empty &&
		    (search.next == start || search.next == search.subject.len))
			continue;
		access_append(L, -1,
		    (struct span){ search.subject.p + start,
			search.found[0] - start });
		start = search.next;
	}
	access_append(L, -1,
	    (struct span){ search.subject.p + start,
		search.subject.len - start });
	return (1);
}

/*
 * Reads a reference to a group at p, in a string that ends in a NUL: $1, ${1}
 * or ${name}; \1, or %1 if it cannot be a URL's escape.  Its length, or 0.
 */
static size_t
regex_reference(const struct search *search, const char *p, int *group)
{
	char name[64];
	size_t len;

	if (p[0] == '$' && p[1] == '{') {
		for (len = 0;
		     isalnum((unsigned char)p[2 + len]) || p[2 + len] == '_';)
			len++;
		if (p[2 + len] != '}' || len == 0 || len >= sizeof(name))
			return (0);
		memcpy(name, p + 2, len);
		name[len] = '\0';
		if (len <= 2 && strspn(name, "0123456789") == len)
			*group = strtol(name, NULL, 10);
		else
			*group = pcre2_substring_number_from_name(search->code,
			    (PCRE2_SPTR)name);
		return (len + 3);
	}
	if (p[0] == '$' && p[1] == '&') {
		*group = 0;
		return (2);
	}
	if ((p[0] != '$' && p[0] != '\\' && p[0] != '%') ||
	    !isdigit((unsigned char)p[1]))
		return (0);
	*group = p[1] - '0';
	if (p[0] == '%') {
		if (*group > (int)search->groups ||
		    isxdigit((unsigned char)p[2]))
			return (0);
		return (2);
	}
	if (!isdigit((unsigned char)p[2]) ||
	    10 * *group + p[2] - '0' > (int)search->groups)
		return (2);
	*group = 10 * *group + p[2] - '0';
	return (3);
}

static void
regex_expand(lua_State *L, luaL_Buffer *out, const struct search *search)
{
	struct span with = args_text(L, 3), text;
	size_t i, len;
	int group;

	for (i = 0; i < with.len; i += len) {
		if ((len = regex_reference(search, with.p + i, &group)) == 0) {
			luaL_addchar(out, with.p[i]);
			len = with.p[i] == '$' && with.p[i + 1] == '$' ? 2 : 1;
			continue;
		}
		if (group < 0 || group > (int)search->groups)
			args_fail(L,
			    "the pattern has no group for %s; a dollar sign "
			    "is $$",
			    args_sample(L, (struct span){ with.p + i, len }));
		text = regex_group(search, group);
		luaL_addlstring(out, text.p, text.len);
	}
}

/* As in string.gsub, nil or false keeps the match. */
static void
regex_call(lua_State *L, luaL_Buffer *out, const struct search *search)
{
	struct span whole = regex_group(search, 0);

	lua_pushvalue(L, 3);
	lua_call(L, regex_push_groups(L, search), 1);
	if (!access_truthy(L, -1)) {
		lua_pop(L, 1);
		luaL_addlstring(out, whole.p, whole.len);
	} else if (lua_isstring(L, -1))
		luaL_addvalue(out);
	else
		args_fail(L, "the function must return a string, not %s",
		    args_kind(L, -1));
}

static int
regex_replace(lua_State *L)
{
	struct search search;
	luaL_Buffer out;
	size_t start = 0;

	if (!lua_isfunction(L, 3))
		args_text(L, 3);
	regex_start_all(L, &search, 4);
	luaL_buffinit(L, &out);
	for (; regex_next(L, &search); start = search.next) {
		luaL_addlstring(&out, search.subject.p + start,
		    search.found[0] - start);
		if (lua_isfunction(L, 3))
			regex_call(L, &out, &search);
		else
			regex_expand(L, &out, &search);
	}
	luaL_addlstring(&out, search.subject.p + start,
	    search.subject.len - start);
	luaL_pushresult(&out);
	return (1);
}

static int
regex_escape(lua_State *L)
{
	struct span text = args_text(L, 1);
	luaL_Buffer out;
	unsigned char c;
	size_t i;

	luaL_buffinit(L, &out);
	for (i = 0; i < text.len; i++) {
		if ((c = text.p[i]) == '\b') {
			luaL_addstring(&out, "\\x08");
			continue;
		}
		if ((ispunct(c) && c != '_') || isspace(c))
			luaL_addchar(&out, '\\');
		luaL_addchar(&out, c);
	}
	luaL_pushresult(&out);
	return (1);
}

const luaL_Reg regex_functions[] = {
	{ "escape", regex_escape },
	{ "find_all", regex_find_all },
	{ "findall", regex_find_all },
	{ "match", regex_match },
	{ "replace", regex_replace },
	{ "split", regex_split },
	{ "test", regex_test },
	{ NULL, NULL },
};
