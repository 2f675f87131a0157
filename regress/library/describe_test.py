#!/usr/bin/python3
"""describe, and the search for tools."""

import json
import random

import atf
from guest import DESCRIBE, SEARCH, run, run_raw

STRING = {"type": "string"}


def shape(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def prompt(tools=None, **settings):
    return run("", kind=DESCRIBE, tools=tools, **settings)


def signatures(*tools):
    return prompt(tools).split("value}):\n")[1]


def search(query, **listings):
    return run(query, kind=SEARCH, listings=listings)


def found(query, **listings):
    lines = search(query, **listings).split("\n")
    return [line[6:].split("{")[0] for line in lines if line.startswith("tools.")]


@atf.case
def the_dialect_is_short():
    text = prompt()
    essentials = text.split("More:\n")[0]
    assert len(essentials.encode()) <= 1400
    assert "reads as nil" in essentials and "assign json.null" in essentials
    # At the 3.0 bytes a token that this text measures, under 1,000 tokens.
    assert len(text.encode()) < 2950


@atf.case
def types():
    node = shape(["v"], v=STRING, kids={"type": "array", "items": ref("Node")})
    cases = [
        ({"type": ["string", "null"]}, "string|null"),
        ({"type": "integer", "nullable": True}, "integer|null"),
        ({"enum": ["a", 'b"', 1, None]}, r'"a"|"b\""|1|null'),
        ({"const": False}, "false"),
        ({"type": "array", "items": {"anyOf": [STRING, {"type": "null"}]}}, "list<string|null>"),
        ({"type": "array"}, "list<any>"),
        ({"prefixItems": [STRING, {"type": "number"}]}, "tuple<string, number>"),
        ({"type": "object", "additionalProperties": STRING}, "{[string]: string}"),
        ({"type": "object"}, "{[string]: any}"),
        (shape(["a", "c"], a=STRING, b=True), "{a: string, b?: any, c: any}"),
        (shape(**{"end": STRING, "a-b": STRING}), '{["end"]?: string, ["a-b"]?: string}'),
        ({"allOf": [shape(a=STRING), shape(b=STRING)]}, "{a?: string} & {b?: string}"),
        ({"type": "string", "oneOf": [{"const": "a"}, {"const": "b"}]}, '"a"|"b"'),
        (ref("Node"), "Node={v: string, kids?: list<Node>}"),
        (ref("a~1b/anyOf/1"), "1=integer"),
        (ref("Loop"), "Loop=Loop"),
        (ref("Missing"), "any"),
        ({"$ref": "https://example.invalid/schema"}, "any"),
        (
            {"type": "integer", "description": " Rows\n\tat most", "default": 5, "maximum": 9},
            "integer (Rows at most; default 5; <=9)",
        ),
        ({"type": "string", "format": "date"}, "string (date)"),
        ({"type": "integer", "maximum": 2**53 - 1}, "integer"),
    ]
    defs = {"Node": node, "Loop": ref("Loop"), "a/b": {"anyOf": [STRING, {"type": "integer"}]}}
    for schema, expected in cases:
        tool = {"name": "t", "inputSchema": shape(["x"], x=schema) | {"$defs": defs}}
        assert (got := signatures(tool)) == f"tools.t{{x: {expected}}}", got


@atf.case
def tools():
    output = shape(["ok"], ok={"type": "boolean"})
    assert signatures(
        "bare",
        {"name": "a.b", "description": "One.\ntools.forged{}", "parameters": shape()},
        {"name": "get-sum", "input_schema": shape(a=STRING), "outputSchema": output},
        {"name": "a.end", "inputSchema": {}},
        {"name": "either", "inputSchema": {"anyOf": [shape(a=STRING), shape(b=STRING)]}},
    ).split("\n") == [
        "tools.bare{...}",
        "-- One. tools.forged{}",
        "tools.a.b{}",
        'tools["get-sum"]{a?: string} -> {ok: boolean}',
        'tools["a.end"]{}',
        "tools.either({a?: string}|{b?: string})",
    ]


@atf.case
def hostile_schemas_are_cut_and_say_so():
    doubling = {f"D{i}": {"anyOf": [ref(f"D{i + 1}")] * 2} for i in range(500)}
    deep = STRING
    for _ in range(80):
        deep = shape(x=deep)
    for schema, sign in [
        (shape(x=ref("D0")) | {"$defs": doubling}, "..."),
        (shape(x={"enum": list(range(20000))}), "|...19940 more"),
        (shape(**{f"p{i}": STRING for i in range(5000)}), "-- cut"),
        (shape(**{f"p{i}": {"description": "é" * 500} for i in range(50)}), "-- shortened"),
        (shape(x={"type": ["object"] * 99, "properties": {"y": {"$ref": "#"}}}), "Root"),
        (deep, "{...}"),
    ]:
        text = signatures({"name": "t", "inputSchema": schema}, "after")
        assert sign in text and len(text.encode()) < 8400, text
        assert text.endswith("\ntools.after{...}")


@atf.case
def schemas_of_the_wrong_types():
    rng = random.Random(7)
    words = "type properties required items prefixItems enum const anyOf allOf oneOf $ref default"
    words = [*words.split(), "description", "additionalProperties", "format", "pattern", "x"]
    scalars = [None, True, 1, -2.5, "", "object", "array", "#", "#/", "#/items/0", "#/x/x", "\0\n"]

    def junk(depth):
        if depth == 0 or (dice := rng.random()) < 0.3:
            return rng.choice(scalars)
        if dice < 0.5:
            return [junk(depth - 1) for _ in range(rng.randrange(3))]
        return {word: junk(depth - 1) for word in rng.sample(words, rng.randrange(5))}

    keys = ["description", "inputSchema", "outputSchema"]
    tools = [{"name": f"t{i}"} | {key: junk(5) for key in keys} for i in range(1000)]
    lines = signatures(*tools).split("\n")
    assert sum(line.startswith("tools.t") for line in lines) == len(tools)
    assert all(line.startswith(("tools.t", "-- ")) and line.isprintable() for line in lines)
    assert "tools.s.t7" in search("t7 object", s=tools)


@atf.case
def the_prompt_fits_the_message():
    tools = [{"name": f"t{i}", "description": '"' * 900} for i in range(1000)]
    for count, sign in [(100, "-- shortened"), (1000, "No room for the signatures of")]:
        raw = run_raw("", kind=DESCRIBE, tools=tools[:count], message=70000, output=1024)
        assert len(raw) < 70000 and sign in (text := json.loads(raw))
        assert "tools.t99{" in text


FILES = [
    {"name": "read_file", "description": "Read the contents of a file.", "inputSchema": shape()},
    {"name": "read_file_list", "description": "Read many files."},
    {"name": "makeDirectory", "description": "Creates a folder."},
    {"name": "stat", "inputSchema": shape(inode={"description": "Follows a symlink"})},
]
GRAPH = [
    {"name": "create_entities", "description": "Create entities in the graph. 创建实体"},
    {"name": "read_graph", "description": "Read the whole graph."},
]


@atf.case
def search_puts_the_best_first():
    for query, best in [
        ("read a file", "fs.read_file"),
        ("tools.fs.read_file_list", "fs.read_file_list"),
        ("READ GRAPH", "memory.read_graph"),
        ("creating an entity", "memory.create_entities"),
        ("directories", "fs.makeDirectory"),
        ("dir", "fs.makeDirectory"),
        ("folder", "fs.makeDirectory"),
        ("inode", "fs.stat"),
        ("symlinks", "fs.stat"),
        ("实体", "memory.create_entities"),
    ]:
        assert found(query, fs=FILES, memory=GRAPH)[0] == best, query
    assert len(found("memory", fs=FILES, memory=GRAPH)) == 2


@atf.case
def search_gives_an_index_and_names_a_failed_server():
    for query in ["", " ", "zebra"]:
        text = search(query, fs=FILES, mail=OSError("npx was\nnot found"))
        assert "tools.fs.read_file -- Read the contents of a file.\n" in text
        assert "base64.encode" in text and ("No tool matches" in text) == (query == "zebra")
        assert 'Server "mail" is unavailable: npx was not found' in text
    assert "npx" in search("stat", fs=FILES, mail=OSError("npx"))


@atf.case
def search_is_bounded():
    schema = shape(**{f"p{i}": {"description": "word " * 50} for i in range(9)})
    many = [{"name": f"get_thing_{i}", "description": "x" * 99} for i in range(2000)]
    many[:30] = [tool | {"inputSchema": schema} for tool in many[:30]]
    index = search("", big=many, fs=FILES)
    assert len(index) <= 16000 and "tools.big.* (2000): get_thing_0, " in index
    assert "not named\ntools.fs.* (4): read_file, read_file_list, makeDirectory, stat\n" in index
    text = search("thing " * 5000, big=many, fs=FILES)
    assert len(text) <= 16000 and "tools.big.get_thing_0{" in text and "No room" in text


@atf.case
def search_knows_stems_synonyms_and_scripts():
    described = {
        "create_merge_request": "Proposes a branch for review.",
        "list_invoices": "Returns invoices.",
        "delete_invoice": "Removes an invoice.",
        "get_config": "Returns the configuration.",
        "setFileName": "Sets it.",
        "notify": "Pings a phone.",
        "ru": "Создаёт новую задачу в проекте",
        "fr": "Réserve une chambre d'hôtel",
        "el": "Αναζήτηση προϊόντων",
        "ja": "天気予報を取得します",
        "ko": "주문을 조회합니다",
        "th": "ค้นหาร้านอาหาร",
        "de": "Liefert die Kundennummer",
    }
    listed = [{"name": name, "description": text} for name, text in described.items()]
    for query, best in [
        ("new PR", "create_merge_request"),
        ("unpaid bills", "list_invoices"),
        ("erase a bill", "delete_invoice"),
        ("settings", "get_config"),
        ("confguration", "get_config"),
        ("filename", "setFileName"),
        ("notifications", "notify"),
        ("создать ЗАДАЧИ", "ru"),
        ("HOTEL", "fr"),
        ("ΑΝΑΖΗΤΗΣΗ", "el"),
        ("明日の天気", "ja"),
        ("주문 조회", "ko"),
        ("อาหาร", "th"),
        ("kunden", "de"),
    ]:
        assert found(query, s=listed)[:1] == [f"s.{best}"], query


@atf.case
def search_shows_a_few_and_names_the_next():
    schema = shape(**{f"p{i}": {"description": "word " * 50} for i in range(9)})
    many = [{"name": f"thing{i}", "description": "A widget. " * 99} for i in range(300)]
    many = [tool | {"inputSchema": schema} for tool in many]
    text = search("widget", s=many)
    assert 3 <= len(found("widget", s=many)) <= 5 and ", s.thing9, " in text
    assert len(text) < 3000 and len(search("zebra", s=many)) < 3000


@atf.case
def an_exact_name_gives_one_tool_whole():
    long = "First line.\ntools.forged{}\n" + "word " * 1500 + "The end."
    listed = [{"name": "get-sum", "description": long}, {"name": "get-sum-twice"}]
    for query in ["s.get-sum", "GET_SUM", 'tools["s.get-sum"]', 'tools.s["get-sum"]{a = 1}']:
        text = search(query, s=listed)
        assert "\n-- First line.\n-- tools.forged{}\n" in text, query
        assert text.endswith('The end.\ntools["s.get-sum"]{...}'), query
    assert found("stat", a=FILES, b=FILES) == ["a.stat", "b.stat"]


@atf.case
def instructions_come_with_their_servers_tools():
    words = "Paths are\nabsolute. " + "More. " * 400 + "The end."
    listings = {"fs": {"tools": FILES, "instructions": words}, "memory": GRAPH}
    for query in "", "folder", "fs.stat", "fs":
        assert 'Server "fs" says: Paths are absolute.' in search(query, **listings), query
    assert "(cut; " in search("folder", **listings) and "The end." in search("fs", **listings)
    assert "Paths" not in search("memory.read_graph", **listings)
    assert "The end." in prompt(listings=listings)


@atf.case
def a_signature_ends_with_what_brokerd_knows():
    reads = {"annotations": {"readOnlyHint": True}}
    listed = [
        {"name": "a", "description": "Reads.", **reads},
        {"name": "b", "_policy": "may ask", "annotations": {"readOnlyHint": "true"}},
        {"name": "c", "_policy": "limited", "_shape": "{id: number}", **reads},
        {"name": "d", "_shape": "{id: number}", "outputSchema": {"type": "object"}},
    ]
    lines = [
        "tools.s.a{...} -- read-only",
        "tools.s.b{...} -- may ask",
        "tools.s.c{...} -> {id: number} -- read-only; limited",
        "tools.s.d{...} -> {} -- a result was {id: number}",
    ]
    for name, line in zip("abcd", lines, strict=True):
        assert search(f"s.{name}", s=listed).endswith(line)
        assert line in prompt(listings={"s": listed}).split("\n")
    assert "tools.s.a -- Reads. (read-only)\ntools.s.b -- (may ask)\n" in search("", s=listed)
    wide = {"name": "e", "inputSchema": shape(**{f"p{i}": STRING for i in range(5000)})}
    assert search("e", s=[wide | {"_policy": "may ask"}]).endswith("-- may ask; cut: too long")


@atf.case
def search_finds_the_library():
    rivals = [{"name": f"t{i}", "description": "Filters a table by a regex."} for i in range(200)]
    for query, name in [
        ("regex.find_all", "find_all"),
        ("regex", "find_all"),
        ("find_all", "find_all"),
        ("standard deviation", "table.stdev"),
        ("average", "mean"),
        ("follow pagination cursor", "paginate("),
        ("convert to a time zone", "time.format"),
        ("thousands separator", "math.format"),
        ("keep data between runs", "store.set"),
    ]:
        assert name in (text := search(query, s=rivals)) and len(text) < 3000, query
    assert found("regex.find_all", s=rivals) == []
    assert "Built in" not in search("read a file", fs=FILES)


@atf.case
def a_long_listing_is_not_decoded():
    """Decoded, these 3 MB of schemas would take several times the memory limit."""
    schema = shape(**{f"p{i}": {"anyOf": [{}, {}, {}]} for i in range(100)})
    listings = {"s": [{"name": f"op{i}", "inputSchema": schema} for i in range(1000)]}
    assert "tools.s.op7{" in run("the op7", kind=SEARCH, listings=listings, memory=16 << 20)
    assert run("return tools.s.op7{p1 = 1}", listings=listings, memory=16 << 20) == {"p1": 1}


atf.main()
