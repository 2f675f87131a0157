"""The code tool in the OpenAI Agents SDK's own agent loop, with a scripted model."""

import asyncio
import json
import re

import agents
from brokerd.openai_agents import code_tool
from openai.types import responses
from pydantic import Field

import brokerd

CODE = """local all = table.map({5, -1, 500, 900}, function(amount)
  local value, err = call_tool("refund", {amount = amount})
  return err and err.message or value
end)
all[5] = select(2, call_tool("close_shop", {})).message
return all"""
refunded, asked, read = [], [], []


async def is_large(context, args, call_id):
    return args["amount"] > 100


@agents.function_tool(needs_approval=is_large)
def refund(context: agents.RunContextWrapper[str], amount: int = Field(gt=0)) -> str:
    """Gives money back."""
    refunded.append(amount)
    return f"{amount} to {context.context}"


@agents.function_tool(is_enabled=False)
def close_shop() -> None:
    raise SystemExit("a disabled tool ran")


class Script(agents.Model):
    async def get_response(self, system_instructions, input, model_settings, tools, *_, **__):
        assert "Gives money back" in tools[0].description
        if "output" in input[-1]:
            read.append(input[-1]["output"])
            text = responses.ResponseOutputText(type="output_text", text="Done.", annotations=[])
            item = responses.ResponseOutputMessage(
                type="message", id="2", role="assistant", status="completed", content=[text]
            )
        else:
            arguments = json.dumps({"code": CODE, "resume": None})
            item = responses.ResponseFunctionToolCall(
                type="function_call", call_id="1", name="execute", arguments=arguments
            )
        return agents.ModelResponse([item], agents.Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


def approve(question):
    asked.append(question.args)
    return question.args["amount"] == 500


async def main():
    agents.set_tracing_disabled(True)
    async with brokerd.Client() as client:
        try:
            await code_tool(client.session(), [refund])
            raise AssertionError("approval would be skipped")
        except ValueError as fault:
            assert "refund needs approval" in str(fault)
        execute = await code_tool(client.session(approve=approve), [refund, close_shop])
        agent = agents.Agent("shop", model=Script(), tools=[execute])
        assert (await agents.Runner.run(agent, "Refund.", context="Bo")).final_output == "Done."
    story = '"5 to Bo","ModelBehaviorError.*"500 to Bo",.*approval was refused.*not enabled'
    assert re.search(story, read[0]), read
    assert refunded == [5, 500] and asked == [{"amount": 500}, {"amount": 900}]
    print("done")


asyncio.run(main())
