"""The client: its connections, its retries, and its sessions."""

import asyncio
import ssl
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from . import transport
from .answer import Answer, Json
from .connection import Connection, Request
from .tool import Approver, Tool
from .transport import Closed, Refused

UNAVAILABLE = -32008
AT_ONCE = 16  # connections to a daemon, or runs of a private brokerd
LOST = {"error": {"message": "the connection to brokerd was lost; tools may have run"}}

Tools = Iterable[Tool | Callable[..., Any]]


def by_name(tools: Tools) -> dict[str, Tool]:
    made = [each if isinstance(each, Tool) else Tool.of(each) for each in tools]
    named = {tool.name: tool for tool in made}
    if len(named) < len(made):
        raise ValueError("two tools have the same name")
    return named


class Client:
    """Reaches brokerd at a socket's path or a WebSocket URL.

    With no address it starts "brokerd -i", with "options" as further arguments. A request that
    did not start is tried again for "patience" seconds.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        options: Sequence[str] = (),
        program: str = "brokerd",
        patience: float = 30,
    ) -> None:
        self._address, self._token, self._patience = address, token, patience
        self._command = [program, "-i", "-o", f"limit runs {AT_ONCE}", *options]
        self._connections: list[Connection] = []
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Cancels the runs that are open."""
        self._closed = True
        await asyncio.gather(*(connection.close() for connection in self._connections))
        self._connections = []

    def session(
        self,
        name: str | None = None,
        *,
        tools: Tools = (),
        approve: Approver | None = None,
        labels: Mapping[str, str] | None = None,
        marks: Iterable[str] = (),
    ) -> "Session":
        """One conversation. To continue a saved one, give its name and its marks."""
        return Session(self, name or str(uuid.uuid4()), by_name(tools), approve, labels, set(marks))

    async def _dial(self) -> Connection:
        if self._address is None:
            carrier = await transport.start(self._command)
        else:
            carrier = await transport.connect(self._address, self._token)
        connection = Connection(carrier, self._changed.set)
        try:
            await connection.learn_limits()
        except BaseException:
            await connection.close()
            raise
        return connection

    async def _connection(self) -> Connection:
        """One with room for a run. A private brokerd is never doubled: it holds the sessions."""
        async with self._turn:
            while not self._closed:
                self._changed.clear()
                for connection in list(self._connections):
                    if connection.has_room:
                        return connection
                    if not connection.alive:
                        self._connections.remove(connection)
                        await connection.close()
                if len(self._connections) < (1 if self._address is None else AT_ONCE):
                    self._connections.append(await self._dial())
                else:
                    await self._changed.wait()
            await asyncio.gather(*(connection.close() for connection in self._connections))
            raise Refused("the client is closed")

    async def _attempt(self, request: Request) -> Json:
        """Raises OSError only if nothing started."""
        try:
            connection = await self._connection()
        except OSError as fault:
            if self._address is None or isinstance(fault, ssl.SSLCertVerificationError):
                raise Refused(f"cannot use {self._address or self._command[0]}: {fault}") from fault
            raise
        await connection.check()
        try:
            return await connection.ask(request)
        except Closed as fault:
            if fault.nothing_started or request.method != "execute":
                raise
            return LOST

    async def _request(self, request: Request) -> Answer:
        deadline, pause = time.monotonic() + self._patience, 0.05
        while True:
            last = time.monotonic() + pause > deadline
            try:
                answer = Answer(await self._attempt(request))
                unavailable = answer.message.get("error", {}).get("code") == UNAVAILABLE
                if last or not unavailable or answer.members.get("started"):
                    return answer
            except OSError as fault:
                if last or isinstance(fault, Refused):
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, 2)


class Session:
    """Made by Client.session. It sends its marks with each run, so a restart loses none."""

    def __init__(
        self,
        client: Client,
        name: str,
        tools: dict[str, Tool],
        approve: Approver | None,
        labels: Mapping[str, str] | None,
        marks: set[str],
    ) -> None:
        self.name, self.marks, self.approve = name, marks, approve
        self._client, self._tools, self._labels = client, tools, dict(labels or {})

    def _learn_marks(self, message: Json) -> None:
        self.marks.update(Answer(message).members.get("marks", []))

    async def _ask(self, method: str, params: Json, tools: Tools) -> Answer:
        served = self._tools | by_name(tools)
        params = {**params, "session": self.name}
        # With a list, no other tool is called; with none, the daemon's tool servers are.
        if served:
            params["tools"] = [tool.definition for tool in served.values()]
        request = Request(method, params, served, self.approve, self._learn_marks)
        return await self._client._request(request)

    async def execute(self, code: str, *, tools: Tools = (), **params: Json) -> Answer:
        """Runs a program, with the session's tools and these.

        The other parameters are those of brokerd-protocol(7), such as input, request, resume
        and limits. Cancelling the calling task cancels the run and its tools.
        """
        self.marks.update(params.pop("marks", ()))
        ours = {"code": code, "marks": sorted(self.marks), "approve": self.approve is not None}
        return await self._ask("execute", {"labels": self._labels, **params, **ours}, tools)

    async def _prompt(self, method: str, params: Json, tools: Tools) -> str:
        answer = await self._ask(method, params, tools)
        if not answer.ok:
            raise RuntimeError(answer.text)
        return str(answer.members["prompt"])

    async def describe(self, *, tools: Tools = ()) -> str:
        """What to tell the model about the language and the tools."""
        return await self._prompt("describe", {}, tools)

    async def search(self, query: str, *, tools: Tools = ()) -> str:
        """The signatures of the tools that match the query best."""
        return await self._prompt("search", {"query": query}, tools)
