#!/usr/bin/python3
"""What describe and the manual page show must work, through brokerd itself."""

import json
import re

import atf
from broker import SRCDIR, Inline, ToolError

MANUAL = (SRCDIR / "executor/lib/brokerd-lua.7").read_text()
ORDERS = [{"user_id": 1, "amount": 40}, {"user_id": 2, "amount": 2.5}]
GLOBALS = "call_tool paginate parallel print sleep".split()
MODULES = "base64 csv hex json math parallel regex store string table time url utf8".split()


def shop():
    flaky = iter([None, "done"])
    users = {1: {"name": "Ann"}, 2: {"name": "Bo"}}

    tags = {None: {"tags": ["v1", "v2"], "next_cursor": "a"}, "a": {"tags": ["v3"]}}

    def serve(tool, args):
        answers = {"list_orders": {"orders": ORDERS}, "get_user": users.get(args.get("id"))}
        answers["list_tags"] = tags[args.get("cursor")]
        if (result := next(flaky) if tool == "flaky" else answers.get(tool)) is None:
            raise ToolError("no")
        return result

    return serve


def prompt(client):
    return client.request("describe")["result"]["prompt"]


@atf.case
def manual_examples_give_their_values():
    blocks = re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", MANUAL, re.S | re.M)
    assert len(blocks) == MANUAL.count("\n.Ed\n") > 0
    with Inline() as client:
        for block in (block.replace("\\e", "\\") for block in blocks):
            programs = [block] if "\n--> " in block else [f"return {x}" for x in block.splitlines()]
            for program in programs:
                got = json.dumps(client.value(program, shop(), session="s"), separators=(",", ":"))
                assert got == program.split("--> ")[1].strip(), (program, got)


@atf.case
def manual_names_only_what_exists():
    names = re.findall(r"\bFn ((?:\w+\.|s:)\w+)", MANUAL)
    names = [name.replace("s:", "string.") for name in names]
    assert len(names) > 60
    with Inline() as client:
        assert (
            client.value("".join(f"assert({name}, '{name}')" for name in names) + "return 1") == 1
        )


@atf.case
def describe_example_runs():
    with Inline() as client:
        (program,) = re.findall(r"```lua\n.*?```", prompt(client), re.S)
        assert client.value(program, shop()) == {"total": 42.5, "names": ["Ann", "Bo"]}
        assert client.calls[-1] == ("set_user", {"id": 1, "email": None})


@atf.case
def describe_phrases_run():
    """Each call that the text spells out, with its placeholders given values."""
    values = """local rows = {{total = 1, name = "a", a = 1, b = 2}}
    local list, more, key, r = rows, {}, "total", {}
    local v, t, x, digits, i, j, n, limit = 1, 0, 1, 1, 1, 1, 1, 1
    local s, re, sep, old, new, text, iso = "a", "(a)", ",", "a", "b", "a\\n1", "2025-01-01"
    local tools, format, zone = {x = function() return {} end}, "%Y-%m-%d", "UTC"
    local f, g, init, a, b, name, args, seconds = type, os.time, 0, {}, {}, "echo", {}, 0
    """
    special = {
        "count(t)": "t = {}",
        "entries(t)": "t = {}",
        "keys(t)": "t = {}",
        "timeout": "seconds = 20",
        "parse(text, format": "text = iso",
    }
    special["parallel(f"] = "f = g"
    with Inline() as client:
        text = re.sub(r"```.*?```", "", prompt(client), flags=re.S)
        text = text.replace("call_tool(...)", "").replace('"day"|"week"|"month"|"year"', '"day"')
        text = text.replace("format?, zone?", "format, zone")
        module, ran = "", 0
        pattern = r"(?<![\w\[])(s:|\w+\.)?([a-z_]+(?:/[a-z_]+)*)(\((?:[^()]|\([^()]*\))*\))?"
        for prefix, names, arguments in re.findall(pattern, text):
            if prefix != "s:" and prefix[:-1] not in ["", *MODULES]:
                continue
            module = prefix or module
            for name in names.split("/") if prefix or arguments else []:
                lead = "" if name in GLOBALS else module
                setup = "".join(fix for sign, fix in special.items() if sign in name + arguments)
                use = f"{lead}{name}{arguments}" if arguments else f"assert({lead}{name})"
                client.value(f"{values} {setup} {use}", session="s")
                ran += 1
        assert ran > 60


@atf.case
def search_pages_name_only_what_exists():
    pages = (SRCDIR / "executor/catalog/manual.c").read_text()
    names = set(re.findall(rf"\b(?:{'|'.join(MODULES)})\.\w+", pages))
    assert len(names) > 70
    with Inline() as client:
        assert client.value("".join(f"assert({name}, '{name}')" for name in names) + "return 1")


atf.main()
