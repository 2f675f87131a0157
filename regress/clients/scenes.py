"""usage: scenes.py url token socket

What the Python package must do. scenes.js has the same scenes.
"""

import asyncio
import re
import sys

import brokerd

URL, TOKEN, SOCKET = sys.argv[1:]
TROUBLE = """
print(select(2, pcall(tools.big, {})))
print(select(2, pcall(tools.add, {a = 1, b = 2, c = 3})))
io.stderr:write(("x"):rep(2000))
tools.add{a = 1, b = 2}
error("boom")
"""


def add(a: int, b: int = 0) -> int:
    """Adds two numbers."""
    return a + b


def big() -> str:
    return "é" * 70000


async def texts(client):
    chat = client.session(tools=[add, big])
    assert "Adds two numbers" in await chat.describe() and "add" in await chat.search("adds")
    assert (
        await chat.execute("return {'é', input}", input=2**60)
    ).text == f'returned: ["é",{2**60}]'
    for code, phrases in [
        ("print('so far') return ('x'):rep(1 << 30)", ["so far\nfailed: ", "memory"]),
        ("--" + "é" * 70000, ["failed: the request is too large"]),
        (TROUBLE, ["too large", "TypeError", "stderr: xxx", "dropped", "boom", "1 ok, 2 failed"]),
    ]:
        told = (await chat.execute(code)).text
        assert all(phrase in told for phrase in phrases), (phrases, told)
    again = await chat.execute(
        "return tools.add{a = 1, b = 2}", resume=re.search('resume = "(.*)"', told)[1]
    )
    assert again.value == 3 and again.members["usage"]["tool_calls"] == 0


async def at_once(client):
    barrier = asyncio.Barrier(12)

    async def meet(n):
        await barrier.wait()
        return n

    chat = client.session(tools=[meet])
    code = "return parallel.map({1, 2, 3}, function(n) return tools.meet{n = n * input} end)"
    answers = await asyncio.gather(*(chat.execute(code, input=n) for n in range(4)))
    assert [answer.value for answer in answers] == [[n, 2 * n, 3 * n] for n in range(4)]
    answers = await asyncio.gather(*(chat.execute(f"return {n}") for n in range(40)))
    assert [answer.value for answer in answers] == list(range(40))


async def cancelling(client):
    started, stopped, paid = asyncio.Event(), asyncio.Event(), []

    async def wait():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async def pay():
        paid.append(1)

    chat = client.session(tools=[wait, pay])
    run = asyncio.create_task(chat.execute("pcall(tools.wait, {}) tools.pay{}"))
    await started.wait()
    run.cancel()
    await stopped.wait()
    assert (await chat.execute("sleep(0.05) return 1")).value == 1 and run.cancelled() and not paid


async def approvals(client):
    def refund(amount):
        return amount

    answers = [True, "no", brokerd.Approval(False, message="Ask Ann."), brokerd.Approval(True, 2)]
    asked = []

    def approve(question):
        asked.append((question.tool, question.args, question.reason, question.labels))
        return answers.pop(0)

    chat = client.session(tools=[refund], approve=approve, labels={"user": "bo"})
    code = """return table.map({1, 2, 3, 4, 5}, function(n)
        local value, err = call_tool("refund", {amount = n})
        return err and err.message or value end)"""
    first, second, third, *rest = (await chat.execute(code)).value
    assert (first, rest) == (1, [4, 5]) and "refused" in second and "Ask Ann." in third
    assert asked == [("refund", {"amount": n}, "Money.", {"user": "bo"}) for n in (1, 2, 3, 4)]


async def restart(client):
    calls = []

    async def fetch():
        calls.append("fetch")

    async def wait():
        calls.append("wait")
        print("restart", flush=True)
        await asyncio.Event().wait()

    chat = client.session(tools=[fetch, wait])
    await chat.execute('tools.fetch{} store.set("k", 1)')
    assert not (await chat.execute("tools.wait{}")).ok
    answer = await chat.execute('return store.get("k") == nil')
    assert answer.value is True and answer.members["marks"] == ["outside"], answer
    assert calls == ["fetch", "wait"]


async def refused(client, word):
    try:
        await client.session().execute("")
    except brokerd.Refused as fault:
        assert word in str(fault), fault
    else:
        raise AssertionError(word)


async def main():
    lines = ['ask tools "refund" reason "Money."', "limit output 1K", "limit message 128K"]
    options = [word for line in [*lines, "limit memory 16M"] for word in ("-o", line)]
    for address in (URL, SOCKET, None):
        async with brokerd.Client(address, token=TOKEN, options=options) as client:
            for scene in (texts, at_once, cancelling, approvals):
                await scene(client)
            if address is not None:
                await restart(client)
    await refused(brokerd.Client(URL, token="wrong"), "401")
    await refused(brokerd.Client(options=["-o", "nonsense"]), "brokerd")
    await refused(client, "closed")
    print("done")


asyncio.run(asyncio.wait_for(main(), 90))
