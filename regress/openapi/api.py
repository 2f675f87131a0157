"""Writes small descriptions, and starts brokerd with them."""

import json
from pathlib import Path
from typing import Any

from broker import Inline


def describe(paths: dict[str, Any], **rest: Any) -> dict[str, Any]:
    version = {} if "swagger" in rest else {"openapi": "3.0.3"}
    return {**version, "info": {"title": "Test", "version": "1"}, "paths": paths, **rest}


def param(name: str, place: str = "query", **rest: Any) -> dict[str, Any]:
    return {"name": name, "in": place, "schema": {}, **rest}


def body(media_type: str, schema: Any = None, **rest: Any) -> dict[str, Any]:
    return {"content": {media_type: {"schema": schema or {}, **rest}}}


def start_entries(entries: dict[str, Any], *config: str) -> Any:
    Path("servers.json").write_text(json.dumps({"mcpServers": entries}))
    with open("brokerd.log", "w") as log:
        return Inline('servers file "servers.json"', *config, stderr=log)


def start(url: str, descriptions: dict[str, Any], *config: str, **entry: Any) -> Any:
    """A server for each description, which is bytes or else is written as JSON."""
    for name, text in descriptions.items():
        Path(name).write_bytes(text if isinstance(text, bytes) else json.dumps(text).encode())
    entries = {name: {"openapi": name, "url": url, **entry} for name in descriptions}
    return start_entries(entries, *config)


def servers(client: Any) -> dict[str, Any]:
    return {each["name"]: each for each in client.request("tools")["result"]["servers"]}


def tools(client: Any, server: str = "api") -> dict[str, Any]:
    found = servers(client)[server]
    assert found["state"] == "ready", found
    return {tool["name"].removeprefix(f"{server}."): tool for tool in found["tools"]}


def call(client: Any, tool: str, args: Any = None, **options: bool) -> Any:
    """{"value": ...} or {"error": ...}."""
    code = """
        local value, fault = call_tool(input.tool, input.args, input.options)
        return fault and {error = fault} or {value = value}"""
    return client.value(code, input={"tool": f"api.{tool}", "args": args or {}, "options": options})
