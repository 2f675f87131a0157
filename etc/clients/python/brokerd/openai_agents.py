"""Turns function tools of the OpenAI Agents SDK into one tool that runs a program."""

import copy
import inspect
import json
import uuid
from collections.abc import Sequence
from typing import Any

from agents import FunctionTool
from agents.tool import invoke_function_tool, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from .answer import Json
from .client import Session
from .tool import Question, Tool, consult

SCHEMA = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "description": "The Lua program."},
        "resume": {"type": ["string", "null"], "description": "From a failure's reply, or null."},
    },
    "required": ["code", "resume"],
    "additionalProperties": False,
}


async def holds(setting: Any, *args: Any) -> bool:
    """The SDK's settings are a bool, or a function that gives one."""
    answer = setting(*args) if callable(setting) else setting
    return bool(await answer if inspect.isawaitable(answer) else answer)


def adopt(session: Session, tool: FunctionTool) -> FunctionTool:
    """Refuses a tool whose protection would be lost."""
    if tool.needs_approval is not False and session.approve is None:
        raise ValueError(f"{tool.name} needs approval, and the session has no approve function")
    if tool.tool_input_guardrails or tool.tool_output_guardrails:
        raise ValueError(f"{tool.name} has guardrails, which a program's calls would not pass")
    # By default the SDK returns a failure as text, which a program would take for a result.
    tool = copy.copy(tool)
    tool.timeout_behavior = "raise_exception"
    set_function_tool_failure_error_function(tool, None)
    return tool


def serve(session: Session, tool: FunctionTool, outer: ToolContext[Any] | None) -> Tool:
    async def call(args: Json) -> Json:
        assert outer is not None
        text, call_id = json.dumps(args), f"{outer.tool_call_id}-{uuid.uuid4()}"
        context = ToolContext(
            outer.context, outer.usage, tool.name, call_id, text, agent=outer.agent
        )
        if not await holds(tool.is_enabled, context, outer.agent):
            raise PermissionError("this tool is not enabled")
        if await holds(tool.needs_approval, context, args, call_id):
            assert session.approve is not None
            shown = f"A program asks to call a tool.\nTool: {tool.name}\nArguments: {text}"
            question = Question(tool.name, args, "The tool needs approval.", shown)
            approval = await consult(session.approve, question)
            if not approval.allow:
                raise PermissionError(approval.message or "approval was refused")
        result = await invoke_function_tool(function_tool=tool, context=context, arguments=text)
        return to_jsonable_python(result)

    return Tool(tool.name, tool.description, tool.params_json_schema, call)


async def code_tool(
    session: Session, tools: Sequence[FunctionTool], name: str = "execute", **params: Json
) -> FunctionTool:
    """Each tool keeps its validation, is_enabled, timeout and needs_approval.

    A call that needs approval goes to the session's approve function. The other parameters go
    with each run.
    """
    adopted = [adopt(session, tool) for tool in tools]

    async def run(context: ToolContext[Any], arguments: str) -> str:
        asked = json.loads(arguments)
        served = [serve(session, tool, context) for tool in adopted]
        resume = asked.get("resume") or None
        return (
            await session.execute(asked.get("code"), tools=served, resume=resume, **params)
        ).text

    description = await session.describe(tools=[serve(session, tool, None) for tool in adopted])
    return FunctionTool(name, description, copy.deepcopy(SCHEMA), run)
