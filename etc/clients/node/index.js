// A client for brokerd: its connections, its retries, and its sessions.  See brokerd-clients(7).

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { Answer } from "./answer.js";
import { Connection } from "./connection.js";
import { Closed, Refused, connect, start } from "./transport.js";

export { Answer, Refused };

const UNAVAILABLE = -32008;
const AT_ONCE = 16; // connections to a daemon, or runs of a private brokerd
const LOST = { error: { message: "the connection to brokerd was lost; tools may have run" } };

export class Client {
  #address;
  #token;
  #command;
  #patience;
  #connections = [];
  #dialing;
  #events = new EventEmitter().setMaxListeners(0);
  #closed;

  constructor({ address, token, options = [], program = "brokerd", patience = 30 } = {}) {
    this.#address = address;
    this.#token = token;
    this.#command = [program, "-i", "-o", `limit runs ${AT_ONCE}`, ...options];
    this.#patience = patience;
  }

  session(options = {}) {
    return new Session((request) => this.#request(request), options);
  }

  async close() {
    this.#closed = new Refused("the client is closed");
    await this.#dialing?.catch(() => {});
    await Promise.all(this.#connections.splice(0).map((each) => each.close(this.#closed)));
    this.#events.emit("change");
  }

  async #dial() {
    const isPrivate = this.#address === undefined;
    let connection;
    try {
      const transport = isPrivate
        ? await start(this.#command)
        : await connect(this.#address, this.#token);
      connection = new Connection(transport, () => this.#events.emit("change"));
      await connection.learnLimits();
      this.#connections.push(connection);
    } catch (fault) {
      await connection?.close();
      throw isPrivate ? new Refused(`cannot use ${this.#command[0]}: ${fault.message}`) : fault;
    }
  }

  // A private brokerd is never doubled: it holds the sessions.
  async #awaitRoom(signal) {
    this.#connections = this.#connections.filter((each) => each.alive);
    if (this.#connections.length >= (this.#address === undefined ? 1 : AT_ONCE))
      return once(this.#events, "change", { signal });
    this.#dialing ??= this.#dial().finally(() => (this.#dialing = undefined));
    return this.#dialing;
  }

  // Throws only if nothing started, or if the caller has given up.
  async #attempt(request) {
    let connection;
    for (;;) {
      request.signal?.throwIfAborted();
      if (this.#closed) throw this.#closed;
      if ((connection = this.#connections.find((each) => each.hasRoom))) break;
      await this.#awaitRoom(request.signal);
    }
    await connection.check();
    try {
      return await connection.askChecked(request);
    } catch (fault) {
      const mayHaveRun = fault instanceof Closed && !fault.nothingStarted;
      if (mayHaveRun && request.method === "execute") return LOST;
      throw fault;
    }
  }

  async #request(request) {
    const deadline = performance.now() + 1000 * this.#patience;
    for (let pause = 50; ; pause = Math.min(2 * pause, 2000)) {
      const last = performance.now() + pause > deadline;
      try {
        const answer = new Answer(await this.#attempt(request));
        const unavailable = answer.message.error?.code === UNAVAILABLE;
        if (last || !unavailable || answer.members.started) return answer;
      } catch (fault) {
        const final = fault instanceof Refused || fault instanceof TypeError;
        if (last || final || request.signal?.aborted) throw fault;
      }
      await sleep(pause, undefined, { signal: request.signal });
    }
  }
}

// It sends its marks with each run, so a restart loses none.
class Session {
  #request;
  #tools;
  #labels;

  constructor(request, { name = randomUUID(), tools = {}, approve, labels, marks = [] }) {
    this.name = name;
    this.marks = new Set(marks);
    this.approve = approve;
    this.#request = request;
    this.#tools = tools;
    this.#labels = labels;
  }

  #learnMarks(marks = []) {
    for (const mark of marks) this.marks.add(mark);
  }

  #ask(method, params, more, signal) {
    const tools = new Map();
    const definitions = [];
    for (const [name, given] of Object.entries({ ...this.#tools, ...more })) {
      const tool = typeof given === "function" ? { call: given } : given;
      const { description, schema: inputSchema, readOnly: readOnlyHint = false } = tool;
      tools.set(name, tool);
      definitions.push({ name, description, inputSchema, annotations: { readOnlyHint } });
    }
    // With a list, no other tool is called; with none, the daemon's tool servers are.
    params = { ...params, session: this.name, tools: tools.size > 0 ? definitions : undefined };
    const ended = (message) => this.#learnMarks(new Answer(message).members.marks);
    return this.#request({ method, params, tools, approve: this.approve, signal, ended });
  }

  execute(code, { tools, signal, marks, ...params } = {}) {
    this.#learnMarks(marks);
    const ours = { code, marks: [...this.marks], approve: this.approve !== undefined };
    return this.#ask("execute", { labels: this.#labels, ...params, ...ours }, tools, signal);
  }

  async #prompt(method, params, { tools, signal } = {}) {
    const answer = await this.#ask(method, params, tools, signal);
    if (!answer.ok) throw new Error(answer.text);
    return answer.members.prompt;
  }

  describe(options) {
    return this.#prompt("describe", {}, options);
  }

  search(query, options) {
    return this.#prompt("search", { query }, options);
  }
}
