"""JSON-RPC on one connection: our requests, and the calls and questions of their runs."""

import asyncio
import dataclasses
import itertools
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from .answer import Json
from .tool import Approver, Question, Tool, consult
from .transport import Closed, Transport

TOOL_FAILED, TOO_LARGE = -32000, -32007


class TooLarge(ValueError):
    """Sending it would cost the connection, and every run on it."""


@dataclass
class Request:
    """ "ended" gets the answer, even if nobody waits for it any more."""

    method: str
    params: Json
    tools: Mapping[str, Tool] = field(default_factory=dict)
    approver: Approver | None = None
    ended: Callable[[Json], None] = lambda _: None


@dataclass
class Open:
    request: Request
    answer: "asyncio.Future[Json]"
    tasks: dict[int, "asyncio.Task[None]"] = field(default_factory=dict)

    def stop_tools(self) -> None:
        for task in self.tasks.values():
            task.cancel()


class Connection:
    def __init__(self, transport: Transport, changed: Callable[[], None]) -> None:
        """ "changed" is called when a request ends, and when the connection does."""
        self.transport, self.changed = transport, changed
        self.message_bytes, self.runs = 4096, 1
        self.open: dict[int, Open] = {}
        self.ids = itertools.count(1)
        self.alive, self.checking = True, 0
        self.background: set[asyncio.Task[None]] = set()
        self.reading = asyncio.create_task(self.read())

    async def learn_limits(self) -> None:
        answer = await self.ask(Request("status", {}))
        if "result" not in answer:
            raise ConnectionError(answer["error"]["message"])
        if answer["result"]["draining"]:
            self.runs = 0
            raise ConnectionError("brokerd is draining")
        limits = answer["result"]["limits"]
        self.message_bytes, self.runs = limits["message_bytes"], limits["runs"]

    @property
    def has_room(self) -> bool:
        return self.alive and len(self.open) + self.checking < self.runs

    async def check(self) -> None:
        """Before a run: one sent on a dying connection could not be tried again."""
        self.checking += 1
        try:
            await self.learn_limits()
        finally:
            self.checking -= 1
            self.changed()

    def encode(self, **message: Json) -> str:
        text = json.dumps(message, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        if (size := len(text.encode())) > self.message_bytes:
            raise TooLarge(f"too large: {size} bytes, and the limit is {self.message_bytes}")
        return text

    def post(self, text: str) -> None:
        """Sends in order, and whole even if the caller is cancelled. read() notices a loss."""

        async def send() -> None:
            with suppress(Closed):
                await self.transport.send(text)

        task = asyncio.create_task(send())
        self.background.add(task)
        task.add_done_callback(self.background.discard)

    async def ask(self, request: Request) -> Json:
        """Raises Closed if the connection is lost. Cancelling the caller cancels the run."""
        if not self.alive:
            raise Closed(nothing_started=True)
        number = next(self.ids)
        try:
            text = self.encode(id=number, method=request.method, params=request.params)
        except TooLarge as fault:
            return {"error": {"code": TOO_LARGE, "message": f"the request is {fault}"}}
        self.open[number] = state = Open(request, asyncio.get_running_loop().create_future())
        self.post(text)
        try:
            return await state.answer
        except asyncio.CancelledError:
            state.stop_tools()
            self.post(self.encode(method="$/cancelRequest", params={"id": number}))
            raise

    async def respond(self, request: Request, method: str, params: Json) -> Json:
        if method == "call_tool":
            return await request.tools[params["tool"]].call(params["args"])
        assert request.approver is not None
        names = [each.name for each in dataclasses.fields(Question)]
        question = Question(**{name: params[name] for name in names if name in params})
        return dataclasses.asdict(await consult(request.approver, question))

    async def serve(self, state: Open, message: Json) -> None:
        try:
            result = await self.respond(state.request, message["method"], message["params"])
            text = self.encode(id=message["id"], result=result)
        except Exception as fault:
            error = {"code": TOOL_FAILED, "message": f"{type(fault).__name__}: {fault}"[:2000]}
            text = json.dumps({"id": message["id"], "error": error})
        finally:
            del state.tasks[message["id"]]
        self.post(text)

    def take(self, message: Json) -> None:
        method = message.get("method")
        if method in ("call_tool", "approve"):
            state = self.open.get(message["params"]["run"])
            # A call that crossed our cancel on the wire must not be carried out.
            if state is not None and not state.answer.done():
                state.tasks[message["id"]] = asyncio.create_task(self.serve(state, message))
        elif method == "$/cancelRequest":
            for state in self.open.values():
                if task := state.tasks.get(message["params"]["id"]):
                    task.cancel()
        elif method is None and (state := self.open.pop(message["id"], None)):
            state.stop_tools()
            state.request.ended(message)
            if not state.answer.done():
                state.answer.set_result(message)
            self.changed()

    async def read(self) -> None:
        loss = Closed()
        try:
            while True:
                self.take(json.loads(await self.transport.receive()))
        except Closed as fault:
            loss = fault
        finally:
            self.alive = False
            for state in self.open.values():
                state.stop_tools()
                if not state.answer.done():
                    state.answer.set_exception(loss)
            self.open.clear()
            self.changed()

    async def close(self) -> None:
        for number in self.open:
            self.post(self.encode(method="$/cancelRequest", params={"id": number}))
        self.reading.cancel()
        await asyncio.wait({self.reading, *self.background}, timeout=1)
        await self.transport.close()
