/*
 * The JSON scanner and the string writer, against json-c and libc.  json-c
 * must read all that the scanner accepts, and find the same values in it; the
 * scanner must accept all that json-c writes, unless that is not JSON.
 */

#include <json.h>
#include <json_visit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "fuzz.h"
#include "quote.h"
#include "scan.h"

static int
jsonc_parse(struct span text, struct json_object **value)
{
	struct json_tokener *tokener = json_tokener_new_ex(SCAN_DEPTH + 1);
	struct buf ended = { 0 };
	int parsed;

	buf_span(&ended, text);
	buf_add(&ended, "", 1);
	REQUIRE(tokener != NULL && !ended.failed);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	*value = json_tokener_parse_ex(tokener, ended.data, ended.wpos);
	parsed = json_tokener_get_error(tokener) == json_tokener_success;
	json_tokener_free(tokener);
	buf_free(&ended);
	return (parsed);
}

static int
libc_is_utf8(struct span text)
{
	mbstate_t state = { 0 };
	wchar_t code;
	size_t len;

	while (text.len > 0) {
		len = mbrtowc(&code, text.p, text.len, &state);
		if (len > 4 || code > 0x10ffff)
			return (0);
		fuzz_take(&text, len == 0 ? 1 : len);
	}
	return (1);
}

static void
compare_string(struct span ours, struct json_object *theirs)
{
	struct buf text = { 0 };
	struct span their_text = { json_object_get_string(theirs),
		json_object_get_string_len(theirs) };

	scan_text(ours, &text);
	REQUIRE(libc_is_utf8(buf_peek(&text)));
	/* json-c 0.16 takes U+1D800 to U+1DFFF, and the like, for halves. */
	if (!fuzz_holds(their_text, "\xef\xbf\xbd"))
		REQUIRE(fuzz_same(buf_peek(&text), their_text));
	buf_free(&text);
}

static void compare(struct span ours, struct json_object *theirs);

static void
compare_object(struct span ours, struct json_object *theirs)
{
	struct span rest = ours, key, value;
	struct json_object *member;
	char name[64];

	/* json-c cuts a key at a NUL, so its members may be other ones. */
	if (fuzz_holds(ours, "\\u0000") || fuzz_holds(ours, "\\ud") ||
	    fuzz_holds(ours, "\\uD"))
		return;
	while (scan_next(&rest, &key, &value)) {
		if (scan_copy(key, name, sizeof(name)) == -1)
			continue;
		REQUIRE(scan_equals(key, name));
		REQUIRE(json_object_object_get_ex(theirs, name, &member));
		REQUIRE(scan_get(ours, name).p >= value.p);
		if (scan_get(ours, name).p == value.p)
			compare(value, member);
	}
}

static void
compare(struct span ours, struct json_object *theirs)
{
	enum scan_kind kind = scan_kind(ours);
	struct span item;
	uint64_t number;
	size_t i;

	switch (json_object_get_type(theirs)) {
	case json_type_null:
		REQUIRE(kind == SCAN_NULL);
		break;
	case json_type_boolean:
		REQUIRE(kind ==
		    (json_object_get_boolean(theirs) ? SCAN_TRUE : SCAN_FALSE));
		break;
	case json_type_int:
	case json_type_double:
		REQUIRE(kind == SCAN_NUMBER);
		if (scan_uint(ours, &number) == 0)
			REQUIRE(
			    (double)number == json_object_get_double(theirs));
		break;
	case json_type_string:
		REQUIRE(kind == SCAN_STRING);
		compare_string(ours, theirs);
		break;
	case json_type_array:
		REQUIRE(kind == SCAN_ARRAY);
		for (i = 0; scan_next(&ours, NULL, &item); i++)
			compare(item, json_object_array_get_idx(theirs, i));
		REQUIRE(i == json_object_array_length(theirs));
		break;
	case json_type_object:
		REQUIRE(kind == SCAN_OBJECT);
		compare_object(ours, theirs);
		break;
	}
}

static void
check_tokens(struct span text)
{
	enum scan_kind kind;
	struct span token;
	int depth = 0;

	do {
		REQUIRE((kind = scan_token(&text, &token)) != SCAN_ABSENT);
		depth += kind == SCAN_CLOSE ? -1 : kind >= SCAN_ARRAY;
		REQUIRE(depth <= SCAN_DEPTH);
	} while (depth > 0);
	REQUIRE(text.len == 0);
}

/* json-c also reads NaN, bad UTF-8 and loose numbers, and writes them back. */
static int
jsonc_write_as_json(struct json_object *value, int flags,
    struct json_object *up, const char *key, size_t *index, void *arg)
{
	if (json_object_is_type(value, json_type_double))
		json_object_set_double(value, 0.5);
	return (JSON_C_VISIT_RETURN_CONTINUE);
}

static void
check_rewritten(struct json_object *value)
{
	struct scan_fault fault;
	struct span text;

	json_c_visit(value, 0, jsonc_write_as_json, NULL);
	text.p = json_object_to_json_string_length(value,
	    JSON_C_TO_STRING_PLAIN, &text.len);
	REQUIRE((scan_check(&text, SCAN_COMPACT | SCAN_ENVELOPE, &fault) ==
		    0) == libc_is_utf8(text));
}

static void
check_quote(struct span bytes)
{
	struct buf quoted = { 0 }, text = { 0 };
	struct span string;
	size_t room = bytes.len / 2;

	quote_text(&quoted, bytes.p, bytes.len);
	string = buf_peek(&quoted);
	REQUIRE(scan_check(&string, SCAN_COMPACT, NULL) == 0);
	scan_text(string, &text);
	REQUIRE(fuzz_same(buf_peek(&text), bytes) == libc_is_utf8(bytes));
	buf_free(&text);
	REQUIRE(quote_fit(&text, bytes.p, bytes.len, room) <= bytes.len);
	REQUIRE(buf_len(&text) <= room && libc_is_utf8(buf_peek(&text)));
	buf_free(&text);
	buf_free(&quoted);
}

void
fuzz_scan(struct span input)
{
	static const char *locale;
	struct span text = input, compact = input;
	struct json_object *value;
	struct scan_fault fault = { NULL, 0 };
	int they_accept;

	if (locale == NULL)
		REQUIRE((locale = setlocale(LC_CTYPE, "C.UTF-8")) != NULL);
	REQUIRE(scan_is_utf8(input.p, input.len) == libc_is_utf8(input));
	check_quote(input);

	they_accept = jsonc_parse(input, &value);
	if (scan_check(&text, 0, &fault) == 0) {
		REQUIRE(they_accept && libc_is_utf8(input));
		compare(text, value);
		check_tokens(text);
	} else
		REQUIRE(fault.why != NULL && fault.offset <= input.len);
	if (scan_check(&compact, SCAN_COMPACT, NULL) == 0)
		REQUIRE(fault.why == NULL && !fuzz_holds(input, "\n") &&
		    !fuzz_holds(input, "\r") && compact.len == input.len);
	if (they_accept)
		check_rewritten(value);
	json_object_put(value);
}
