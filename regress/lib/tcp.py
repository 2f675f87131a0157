"""brokerd's TCP listeners, byte by byte: HTTP, WebSocket, tokens and certificates."""

import http.client
import re
import socket
import ssl
import struct
import subprocess
import weakref
from pathlib import Path

import broker
from broker import PATIENCE, Client, Closed

LISTEN = "listen on 127.0.0.1 port 0"
OPEN = f"{LISTEN} no auth"
CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10

# The example of RFC 6455, section 1.3.
KEY, ACCEPT = "dGhlIHNhbXBsZSBub25jZQ==", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": KEY,
    "Sec-WebSocket-Version": "13",
}


SOCKETS = weakref.WeakSet()


class Daemon(broker.Daemon):
    """At the end it hangs up every connection that the test made, so the drain need not wait."""

    def connect(self):
        client = super().connect()
        SOCKETS.add(client.sock)
        return client

    def __exit__(self, *failure):
        for sock in SOCKETS:
            sock.close()
        super().__exit__(*failure)


def ports(daemon):
    """Of its TCP listeners, in the order in which they were opened."""
    return [int(port) for port in re.findall(r"listening on \S+ port (\d+)", daemon.log())]


def port(daemon):
    return ports(daemon)[0]


def secret(path, data):
    Path(path).touch(0o600)
    Path(path).write_bytes(data.encode() if isinstance(data, str) else data)


def token(name):
    return f"{name}-4f1c9be07a3d42d8a6"


def client_line(name, rest=""):
    """Writes token(name) to a file, and returns the client's configuration."""
    secret(f"{name}.token", token(name) + "\n")
    return f'client "{name}" token file "{name}.token" {rest}'


def certificate(name="server"):
    """Makes NAME.crt and NAME.key for loopback, and returns a listener's words for them."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1,IP:127.0.0.2"
        f" -keyout {name}.key -out {name}.crt"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    Path(f"{name}.key").chmod(0o600)
    return f'tls certificate "{name}.crt" key "{name}.key"'


def trusting(name="server"):
    context = ssl.create_default_context(cafile=f"{name}.crt")
    # From Python 3.13 on, an authority would need extensions that "openssl req" does not add.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def connect(port, tls=None, host="127.0.0.1"):
    sock = socket.create_connection((host, port), PATIENCE)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if tls:
        sock = tls.wrap_socket(sock, server_hostname=host)
    SOCKETS.add(sock)
    return sock


def head(path="/", client=None, fields=(), method="GET"):
    """A request head, with the token of the named client. A field that is None is left out."""
    bearer = client and f"Bearer {token(client)}"
    fields = {"Host": "127.0.0.1", "Authorization": bearer, **dict(fields)}
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    return "\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode()


def response(sock):
    """The next response: .status, .headers and .text."""
    answer = http.client.HTTPResponse(sock)
    answer.begin()
    answer.text = answer.read().decode()
    return answer


def exchange(port, data, tls=None):
    with connect(port, tls) as sock:
        sock.sendall(data)
        return response(sock)


def get(port, path, client=None, fields=(), tls=None):
    return exchange(port, head(path, client, fields), tls)


def metrics(port, client=None):
    """Each sample's value, by its name and labels."""
    answer = get(port, "/metrics", client)
    assert answer.status == 200, answer.status
    lines = (line.rpartition(" ") for line in answer.text.splitlines() if line[:1] != "#")
    return {name: float(value) for name, _, value in lines}


def read_to_end(sock):
    data = b""
    try:
        while more := sock.recv(65536):
            data += more
    except ConnectionResetError:
        pass
    return data


def ws_header(opcode, length, final=True, masked=True):
    """The start of a frame, up to its mask."""
    first, bit = opcode | final << 7, masked << 7
    if length < 126:
        return struct.pack("!BB", first, bit | length)
    if length < 1 << 16:
        return struct.pack("!BBH", first, bit | 126, length)
    return struct.pack("!BBQ", first, bit | 127, length)


def ws_frame(opcode, payload=b"", final=True):
    mask, size = b"\x37\xfa\x21\x3d", len(payload)
    pad = (mask * (size // 4 + 1))[:size]
    masked = int.from_bytes(payload, "big") ^ int.from_bytes(pad, "big")
    return ws_header(opcode, size, final) + mask + masked.to_bytes(size, "big")


class Refused(Exception):
    """The handshake got this status."""


class WebSocket(Client):
    """A broker.Client on TCP. After Closed, .close_code is the code, or None if none came."""

    def __init__(self, port, client=None, fields=(), tls=None, host="127.0.0.1"):
        super().__init__(connect(port, tls, host))
        self.close_code = None
        self.write(head("/", client, {**UPGRADE, **dict(fields)}))
        while b"\r\n\r\n" not in self.unread:
            self.fill()
        greeting = self.take(self.unread.index(b"\r\n\r\n") + 4).decode()
        if (status := int(greeting.split()[1])) != 101:
            self.close()
            raise Refused(status)
        assert ACCEPT in greeting, greeting

    def fill(self):
        try:
            data = self.sock.recv(1 << 20)
        except ConnectionResetError:
            data = b""
        if not data:
            raise Closed()
        self.unread += data

    def take(self, size):
        while len(self.unread) < size:
            self.fill()
        data = bytes(self.unread[:size])
        del self.unread[:size]
        return data

    def send_raw(self, body):
        self.write(ws_frame(TEXT, body))

    def receive_frame(self):
        """(opcode, payload). brokerd neither masks nor fragments."""
        first, length = self.take(2)
        assert first & 0xF0 == 0x80 and length < 128, (first, length)
        if length >= 126:
            length = int.from_bytes(self.take(2 if length == 126 else 8), "big")
        return first & 15, self.take(length)

    def receive_raw(self, seconds=PATIENCE):
        self.sock.settimeout(seconds)
        try:
            while True:
                opcode, payload = self.receive_frame()
                if opcode == TEXT:
                    return payload
                if opcode == CLOSE:
                    self.close_code = int.from_bytes(payload[:2], "big")
                    raise Closed()
                assert opcode == PING, opcode
                self.write(ws_frame(PONG, payload))
        finally:
            self.sock.settimeout(PATIENCE)
