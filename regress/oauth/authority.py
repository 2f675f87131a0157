"""A small authorization server, and a tool server that it guards. A test bends either."""

import base64
import hashlib
import json
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from web import Request, Response, Web, reply

RESOURCE_PATH = "/.well-known/oauth-protected-resource/mcp"


class Authority:
    def __init__(self, issuer_path: str = "") -> None:
        self.web = Web(self.answer)
        self.tools = Web(self.serve)
        self.url = f"{self.tools.url}/mcp"
        self.issuer = self.web.url + issuer_path
        self.metadata_path = "/.well-known/oauth-authorization-server" + issuer_path
        self.metadata: dict[str, Any] = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.web.url}/authorize",
            "token_endpoint": f"{self.web.url}/token",
            "registration_endpoint": f"{self.web.url}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        self.resource_path = RESOURCE_PATH
        self.resource: dict[str, Any] = {
            "resource": self.url,
            "authorization_servers": [self.issuer],
        }
        self.challenge = f'Bearer resource_metadata="{self.tools.url}{RESOURCE_PATH}"'
        self.redirect: dict[str, str] = {}  # more fields for the redirect
        self.before_token: Callable[[Request], Response | None] = lambda _: None
        self.needs = ""  # a scope, for a call
        self.asked: dict[str, str] = {}  # the last authorization request
        self.access: set[str] = set()
        self.refresh = ""

    def sent_to(self, path: str) -> list[Request]:
        return [each for each in self.web.requests if each.path == path]

    def answer(self, request: Request) -> Response:
        if request.path == self.metadata_path:
            return reply(self.metadata)
        if request.path == "/register":
            return reply({"client_id": f"registered-{self.web.server_port}"}, 201)
        if request.path == "/authorize":
            self.asked = request.fields
            query = urlencode({"code": "the-code", "state": self.asked["state"], **self.redirect})
            return reply(status=302, Location=f"{self.asked['redirect_uri']}?{query}")
        if request.path == "/token":
            return self.before_token(request) or self.grant(request.fields)
        return reply(status=404)

    def grant(self, form: dict[str, str]) -> Response:
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            if proof != self.asked["code_challenge"]:
                return reply({"error": "invalid_grant"}, 400)
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != self.refresh:
            return reply({"error": "invalid_grant"}, 400)
        token, self.refresh = secrets.token_hex(), secrets.token_hex()
        self.access.add(token)
        return reply({"access_token": token, "token_type": "bearer", "refresh_token": self.refresh})

    def serve(self, request: Request) -> Response:
        if request.path == self.resource_path:
            return reply(self.resource)
        if request.path not in ("/mcp", "/mcp/whoami"):
            return reply(status=404)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.access:
            return reply({"error": f"bad token {token}"}, 401, WWW_Authenticate=self.challenge)
        if request.path == "/mcp/whoami":
            return reply("ann")
        if request.method != "POST":
            return reply(status=405)
        return self.speak_mcp(json.loads(request.body))

    def speak_mcp(self, message: dict[str, Any]) -> Response:
        results = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "ann"}]},
        }
        if "id" not in message:
            return reply(status=202)
        envelope = {"jsonrpc": "2.0", "id": message["id"]}
        if message["method"] not in results:
            return reply({**envelope, "error": {"code": -32601, "message": "no such method"}})
        if message["method"] == "tools/call" and self.needs not in self.asked.get("scope", ""):
            challenge = f'Bearer error="insufficient_scope", scope="{self.needs}"'
            return reply(status=403, WWW_Authenticate=challenge)
        return reply({**envelope, "result": results[message["method"]]})
