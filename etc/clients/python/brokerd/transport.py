"""Carries messages to brokerd: by a Unix socket, a WebSocket, or a private "brokerd -i"."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from websockets.legacy.client import WebSocketClientProtocol

NOTHING_STARTED = (1001, 1008)  # a request with no answer before these closes did not start
FOR_NOW = (408, 429, 502, 503, 504)


class Refused(ConnectionError):
    """brokerd cannot be used, and trying again would not help."""


class Closed(ConnectionError):
    def __init__(self, nothing_started: bool = False) -> None:
        super().__init__("the connection to brokerd was lost")
        self.nothing_started = nothing_started


class Transport(Protocol):
    async def send(self, text: str) -> None: ...

    async def receive(self) -> str | bytes: ...

    async def close(self) -> None: ...


class Framed:
    """Content-Length framing, on a socket or on a child's pipes."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        child: asyncio.subprocess.Process | None = None,
    ) -> None:
        self.reader, self.writer, self.child = reader, writer, child

    async def send(self, text: str) -> None:
        body = text.encode()
        try:
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            await self.writer.drain()
        except OSError as fault:
            raise Closed() from fault

    async def receive(self) -> bytes:
        try:
            head = await self.reader.readuntil(b"\r\n\r\n")
            return await self.reader.readexactly(int(head.partition(b":")[2]))
        except (OSError, EOFError) as fault:
            raise Closed() from fault

    async def close(self) -> None:
        self.writer.close()
        if self.child is not None:
            await self.child.communicate()


class WebSocket:
    def __init__(self, socket: "WebSocketClientProtocol") -> None:
        self.socket = socket

    async def send(self, text: str) -> None:
        from websockets.exceptions import ConnectionClosed

        try:
            await self.socket.send(text)
        except ConnectionClosed as fault:
            raise Closed() from fault

    async def receive(self) -> str | bytes:
        from websockets.exceptions import ConnectionClosed

        try:
            return await self.socket.recv()
        except ConnectionClosed as fault:
            raise Closed(self.socket.close_code in NOTHING_STARTED) from fault

    async def close(self) -> None:
        await self.socket.close()


async def start(command: Sequence[str]) -> Transport:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
    assert child.stdout is not None and child.stdin is not None
    return Framed(child.stdout, child.stdin, child)


async def connect(address: str, token: str | None) -> Transport:
    if not address.startswith(("ws://", "wss://")):
        return Framed(*await asyncio.open_unix_connection(address))

    # Only those who use a WebSocket need the package.
    from websockets.exceptions import InvalidHandshake
    from websockets.legacy import client

    headers = {} if token is None else {"Authorization": f"Bearer {token}"}
    try:
        return WebSocket(await client.connect(address, extra_headers=headers, max_size=None))
    except InvalidHandshake as fault:
        status = getattr(fault, "status_code", None)
        kind = ConnectionError if status is None or status in FOR_NOW else Refused
        raise kind(f"{address}: {fault}") from fault
