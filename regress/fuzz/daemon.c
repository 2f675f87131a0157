/* The targets in brokerd. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "fuzz.h"
#include "http.h"
#include "scene.h"

/* A head means the same without what follows it, and less of it is no head. */
static void
target_framing(struct span input)
{
	struct span head = input;
	uint64_t length, again;
	const char *why;
	size_t size;

	fuzz_byte(&head);
	if (framing_parse(head, &head.len, &length, &why) == 1) {
		REQUIRE(framing_parse(head, &size, &again, &why) == 1);
		REQUIRE(
		    size == head.len && size < input.len && again == length);
		head.len--;
		REQUIRE(framing_parse(head, &size, &again, &why) == 0);
	}
	scene_play(CLIENT_BYTES, input);
}

static void
require_text(struct span text)
{
	while (text.len-- > 0)
		REQUIRE(!iscntrl((unsigned char)text.p[text.len]) ||
		    text.p[text.len] == '\t');
}

/* No line break survives in a head.  The scene goes on to WebSocket or MCP. */
static void
target_http(struct span input)
{
	struct http_request request;
	struct span head = input;
	size_t i;

	fuzz_byte(&head);
	if (request_parse(head, &request) == 0) {
		require_text(request.method);
		require_text(request.path);
		for (i = 0; i < request.nfields; i++) {
			require_text(request.fields[i].name);
			require_text(request.fields[i].value);
		}
	}
	scene_play(CLIENT_HTTP, input);
}

static void
target_rpc(struct span input)
{
	scene_play(CLIENT_RPC, input);
}

#ifdef WITH_MCP
static void
target_mcp(struct span input)
{
	scene_play(CLIENT_MCP, input);
}
#endif

const struct fuzz_target fuzz_targets[] = {
	{ "framing", target_framing },
	{ "http", target_http },
	{ "imsg", fuzz_imsg },
	{ "rpc", target_rpc },
	{ "scan", fuzz_scan },
#ifdef WITH_MCP
	{ "mcp", target_mcp },
	{ "sse", fuzz_sse },
#endif
	{ NULL, NULL },
};
