"""A web server on loopback, in a thread, that records its requests."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

Response = tuple[int, Any, dict[str, str]]


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def fields(self) -> dict[str, str]:
        """Those of its form, or else of its query."""
        return dict(parse_qsl(self.body.decode() or self.target.partition("?")[2]))


def reply(body: Any = b"", status: int = 200, **headers: str) -> Response:
    """Anything but bytes is sent as JSON. An _ in a header's name is a -."""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    if isinstance(body, bytes):
        return status, body, named
    return status, json.dumps(body).encode(), {"Content-Type": "application/json", **named}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    server: "Web"

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.requestline.split(" ")[1], self.headers, body)
        self.server.requests.append(request)
        if (response := self.server.answer(request)) is None:
            self.close_connection = True
            return
        status, content, headers = response
        self.send_response(status)
        for name, value in {"Content-Length": str(len(content)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_: Any) -> None:
        pass


class Web(ThreadingHTTPServer):
    """answer(request) gives a reply(...), or None to hang up."""

    request_queue_size = 128

    def __init__(self, answer: Callable[[Request], Response | None]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
