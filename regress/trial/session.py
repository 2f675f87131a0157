#!/usr/bin/python3
"""Plays a model's side of a conversation to "brokerd -M", prints it, and grades it.

DIR/NAME.lua holds the steps so far. Each starts with one of these lines:

    -- search: WORDS    calls search_tools
    -- execute          runs the program below it
    -- resume           the same, resuming the run that failed last
    -- answer           gives the last run's value to the user, who may then ask more

To try a model, show it this program's output, append its next step, and play again.
Exits 0 if every answer is right and tools that write got just the right calls, and 1 if not.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from kit import TOOLS, Outcome, Row, Task
from session_set import TASKS, Conversation, Office
from trial import Mocks, difference, show

REVISION = "2025-06-18"
STEP = re.compile(r"^-- (search|execute|resume|answer)(?:: (.*))?\n", re.M)


def respond(mocks: Mocks, method: str, params: Row) -> Row:
    """What the tool server says to a request."""
    if method == "initialize":
        about = {"name": "office", "version": "1"}
        hello = {"protocolVersion": REVISION, "capabilities": {"tools": {}}, "serverInfo": about}
        return {"result": hello}
    if method == "tools/list":
        return {"result": {"tools": [tool.definition for tool in mocks.tools.values()]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "no such method"}}
    answer = mocks.answer(params["name"], params["arguments"])
    value = answer["error"]["message"] if "error" in answer else answer["result"]
    text = value if isinstance(value, str) else json.dumps(value)
    return {"result": {"content": [{"type": "text", "text": text}], "isError": "error" in answer}}


@contextmanager
def tool_server(mocks: Mocks) -> Iterator[str]:
    """Serves the mocks by MCP on loopback, and gives the URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = b""
            if "id" in request:
                answer = respond(mocks, request["method"], request.get("params", {}))
                body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode()
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            self.send_error(405)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()


class Gateway:
    """An MCP client of brokerd."""

    def __init__(self, child: "subprocess.Popen[str]") -> None:
        self.child, self.last_id = child, 0
        client = {"name": "trial", "version": "1"}
        self.ask("initialize", protocolVersion=REVISION, capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.child.stdin, flush=True)

    def ask(self, method: str, **params: Any) -> Row:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        for line in self.child.stdout or []:
            if (message := json.loads(line)).get("id") == self.last_id:
                return dict(message.get("result", message))
        raise OSError("brokerd ended without an answer")

    def use(self, name: str, **arguments: Any) -> str:
        result = self.ask("tools/call", name=name, arguments=arguments)
        return "\n".join(block["text"] for block in result.get("content", [])) or show(result)


@contextmanager
def gateway(brokerd: str, mocks: Mocks) -> Iterator[Gateway]:
    with tool_server(mocks) as url, tempfile.TemporaryDirectory() as home:
        servers = Path(home, "servers.json")
        servers.write_text(json.dumps({"mcpServers": {"office": {"type": "http", "url": url}}}))
        argv, pipe = [brokerd, "-M", "-m", str(servers)], subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, encoding="utf-8") as child:
            yield Gateway(child)


def wrong_answer(reply: str, want: Any) -> str | None:
    if want is None:
        return None
    try:
        got = json.JSONDecoder().raw_decode(reply)[0] if not isinstance(want, str) else reply
    except ValueError:
        got = reply
    return difference(got, want, "the answer")


def converse(
    model: Gateway, task: Conversation, steps: str, say: Callable[[str], Any]
) -> str | None:
    """The first thing that is wrong with the answers, if anything."""
    turns, parts = list(task.turns), STEP.split(steps)[1:]
    reply = failed = ""
    say(f"user: {turns[0][0]}")
    for kind, words, code in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if kind == "answer":
            if wrong := wrong_answer(reply, turns.pop(0)[1]):
                return wrong
            if not turns:
                return None
            say(f"user: {turns[0][0]}")
            continue
        if kind == "search":
            reply = model.use("search_tools", query=words or "")
        else:
            reply = model.use(
                "execute", code=code, **{"resume": failed} if kind == "resume" else {}
            )
        if offer := re.search(r'resume = "([^"]+)"', reply):
            failed = offer[1]
        say(f"{kind}: {reply}")
    return "the user is waiting for an answer"


def fault(brokerd: str, task: Conversation, steps: str, say: Callable[[str], Any]) -> str | None:
    """What is wrong with a conversation. The other trials' tools are there to be searched past."""
    mocks = Mocks(Task("", Office().tools() | TOOLS, Outcome(None)))
    with gateway(brokerd, mocks) as model:
        for tool in model.ask("tools/list")["tools"]:
            say(f"{tool['name']}: {tool['description']}\n{show(tool['inputSchema'])}")
        if wrong := converse(model, task, steps, say):
            return wrong
    got, want = ([list(c) for c in sorted(each, key=show)] for each in (mocks.written, task.calls))
    return difference(got, want, "the calls")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("brokerd")
    parser.add_argument("dir", type=Path)
    parser.add_argument("name", choices=TASKS)
    args = parser.parse_args()
    path = args.dir / f"{args.name}.lua"
    steps = path.read_text(encoding="utf-8-sig").rstrip() + "\n" if path.exists() else ""
    wrong = fault(args.brokerd, TASKS[args.name], steps, print)
    print(wrong or "right")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
