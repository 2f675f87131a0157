"""What an agent gives a run: tools, and someone who approves calls."""

import asyncio
import inspect
import types
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from .answer import Json

TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


async def invoke(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """A function that is not async runs in a thread, so that other calls go on."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **keywords)
    result = await asyncio.to_thread(function, *args, **keywords)
    return await result if inspect.isawaitable(result) else result


def schema_of(hint: Any) -> Json:
    """The JSON Schema of a type hint. What it does not know allows anything."""
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return {"enum": list(inner)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [schema_of(each) for each in inner]}
    if origin is list and inner:
        return {"type": "array", "items": schema_of(inner[0])}
    return {"type": TYPES[origin]} if origin in TYPES else {}


@dataclass(frozen=True)
class Tool:
    """ "call" gets the arguments as one JSON value. What it raises is the tool's error."""

    name: str
    description: str
    schema: Json
    call: Callable[[Json], Awaitable[Json]]
    read_only: bool = False

    @staticmethod
    def of(function: Callable[..., Any], *, read_only: bool = False) -> "Tool":
        """Takes the name, the description and the schema from a plain function."""
        hints = typing.get_type_hints(function)
        named = [
            each
            for each in inspect.signature(function).parameters.values()
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        ]
        schema = {
            "type": "object",
            "properties": {each.name: schema_of(hints.get(each.name)) for each in named},
            "required": [each.name for each in named if each.default is each.empty],
        }

        async def call(args: Json) -> Json:
            return await invoke(function, **args)

        return Tool(function.__name__, inspect.getdoc(function) or "", schema, call, read_only)

    @property
    def definition(self) -> Json:
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": self.schema,
            "annotations": {"readOnlyHint": self.read_only},
        }


@dataclass(frozen=True)
class Question:
    """May this call go ahead? "text" is safe to show; it is None if too long to show whole."""

    tool: str
    args: Json
    reason: str
    text: str | None = None
    run_id: str | None = None
    marks: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Approval:
    """An answer that stands for "count" calls. A refusal's message goes to the model."""

    allow: bool
    count: int = 1
    message: str | None = None


Approver = Callable[[Question], bool | Approval | Awaitable[bool | Approval]]


async def consult(approver: Approver, question: Question) -> Approval:
    """Only True allows, so that the string "no" does not."""
    answer = await invoke(approver, question)
    if isinstance(answer, Approval):
        return Approval(answer.allow is True, answer.count, answer.message)
    return Approval(answer is True)
