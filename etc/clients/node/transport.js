// Carries messages to brokerd: by a Unix socket, a WebSocket, or a private "brokerd -i".
// A transport has send(text) and close(), and calls its own onmessage(text) and onclose(fault).

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import WebSocket from "ws";

const NOTHING_STARTED = [1001, 1008]; // a request with no answer before these closes did not start
const FOR_NOW = [408, 429, 502, 503, 504];

// brokerd cannot be used, and trying again would not help.
export class Refused extends Error {}

export class Closed extends Error {
  constructor(nothingStarted = false) {
    super("the connection to brokerd was lost");
    this.nothingStarted = nothingStarted;
  }
}

// Content-Length framing, on a socket or on a child's pipes.
class Framed {
  #chunks = [];
  #held = 0;
  #wanted = 1; // bytes that must be held before it is worth a look

  constructor(input, output, ended) {
    this.output = output;
    this.ended = ended;
    input.on("data", (chunk) => this.#take(chunk));
    input.on("close", () => this.onclose(new Closed()));
    for (const stream of [input, output]) stream.on("error", () => {}); // "close" follows
  }

  #take(chunk) {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    if (this.#held < this.#wanted) return;
    let bytes = Buffer.concat(this.#chunks);
    for (;;) {
      const start = bytes.indexOf("\r\n\r\n") + 4;
      if (start < 4) this.#wanted = bytes.length + 1;
      else this.#wanted = start + Number(bytes.toString("latin1", 0, start).split(":")[1]);
      if (!(bytes.length >= this.#wanted)) break;
      this.onmessage(bytes.toString("utf8", start, this.#wanted));
      bytes = bytes.subarray(this.#wanted);
    }
    this.#chunks = [bytes];
    this.#held = bytes.length;
  }

  send(text) {
    this.output.write(`Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
  }

  async close() {
    this.output.end();
    await this.ended;
  }
}

function closing(emitter) {
  return new Promise((resolve) => emitter.once("close", resolve));
}

export async function start([program, ...args]) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  return new Framed(child.stdout, child.stdin, closing(child));
}

async function openWebSocket(url, token) {
  const headers = token === undefined ? {} : { Authorization: `Bearer ${token}` };
  const socket = new WebSocket(url, { headers, maxPayload: 0, handshakeTimeout: 10000 });
  const ended = closing(socket);
  const transport = {
    send: (text) => socket.send(text),
    close: () => (socket.close(), ended),
  };
  await new Promise((resolve, reject) => {
    socket.on("open", resolve);
    socket.on("error", (fault) => {
      const certificate = /CERT|SELF_SIGNED|LEAF_SIGNATURE/.test(fault.code);
      reject(certificate ? new Refused(`${url}: ${fault.message}`) : fault);
    });
    socket.on("unexpected-response", (_, { statusCode }) => {
      const Kind = FOR_NOW.includes(statusCode) ? Error : Refused;
      reject(new Kind(`${url}: refused with HTTP ${statusCode}`));
      socket.terminate();
    });
  });
  socket.on("message", (bytes) => transport.onmessage(bytes.toString()));
  socket.on("close", (code) => transport.onclose(new Closed(NOTHING_STARTED.includes(code))));
  return transport;
}

export async function connect(address, token) {
  if (/^wss?:\/\//.test(address)) return openWebSocket(address, token);
  const socket = createConnection({ path: address });
  await once(socket, "connect");
  return new Framed(socket, socket, closing(socket));
}
