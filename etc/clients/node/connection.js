// JSON-RPC on one connection: our requests, and the calls and questions of their runs.

import { Closed } from "./transport.js";

const TOOL_FAILED = -32000;
const TOO_LARGE = -32007;

// Only true allows, so that the string "no" does not.
export async function consult(approve, question, signal) {
  const answer = await approve(question, { signal });
  const { allow, count, message } = answer instanceof Object ? answer : { allow: answer };
  return { allow: allow === true, count, message };
}

export class Connection {
  alive = true;
  #messageBytes = 4096;
  #runs = 1;
  #lastId = 0;
  #checking = 0;
  #open = new Map();

  // "changed" is called when a request ends, and when the connection does.
  constructor(transport, changed) {
    this.transport = transport;
    this.changed = changed;
    transport.onmessage = (text) => this.#take(JSON.parse(text));
    transport.onclose = (fault) => this.#lose(fault);
  }

  async learnLimits() {
    const { result, error } = await this.ask({ method: "status", params: {} });
    if (error) throw new Error(error.message);
    if (result.draining) {
      this.#runs = 0;
      throw new Error("brokerd is draining");
    }
    this.#messageBytes = result.limits.message_bytes;
    this.#runs = result.limits.runs;
  }

  get hasRoom() {
    return this.alive && this.#open.size + this.#checking < this.#runs;
  }

  // Before a run: one sent on a dying connection could not be tried again.
  async check() {
    this.#checking++;
    try {
      await this.learnLimits();
    } catch (fault) {
      this.#checking--;
      this.changed();
      throw fault;
    }
  }

  // Takes the place that check() has kept.
  askChecked(request) {
    this.#checking--;
    try {
      request.signal?.throwIfAborted();
      return this.ask(request);
    } finally {
      this.changed();
    }
  }

  // A message above the limit would cost the connection, and every run on it.
  #encode(message) {
    const text = JSON.stringify(message);
    const size = Buffer.byteLength(text);
    if (size > this.#messageBytes)
      throw new RangeError(`too large: ${size} bytes, and the limit is ${this.#messageBytes}`);
    return text;
  }

  // A request is {method, params, tools, approve, signal, ended}.  "ended" gets the answer even
  // if the signal has made the caller stop waiting.
  ask(request) {
    const { method, params, signal } = request;
    if (!this.alive) throw new Closed(true);
    const id = ++this.#lastId;
    let text;
    try {
      text = this.#encode({ id, method, params });
    } catch (fault) {
      if (!(fault instanceof RangeError)) throw fault;
      return { error: { code: TOO_LARGE, message: `the request is ${fault.message}` } };
    }
    const cancel = () => this.#cancel(id, signal.reason);
    signal?.addEventListener("abort", cancel);
    return new Promise((resolve, reject) => {
      this.#open.set(id, { request, resolve, reject, calls: new Map(), cancelled: false });
      this.transport.send(text);
    }).finally(() => signal?.removeEventListener("abort", cancel));
  }

  #stopTools(state) {
    for (const controller of state.calls.values()) controller.abort();
  }

  #cancel(id, reason) {
    const state = this.#open.get(id);
    if (state === undefined) return;
    state.cancelled = true;
    this.#stopTools(state);
    this.transport.send(JSON.stringify({ method: "$/cancelRequest", params: { id } }));
    state.reject(reason);
  }

  async #serve({ request, calls }, { id, method, params }) {
    const controller = new AbortController();
    const { signal } = controller;
    calls.set(id, controller);
    let text;
    try {
      // A withdrawal that was read together with the call comes first.
      await null;
      signal.throwIfAborted();
      const result =
        method === "approve"
          ? await consult(request.approve, params, signal)
          : await request.tools.get(params.tool).call(params.args, { signal });
      text = this.#encode({ id, result: result ?? null });
    } catch (fault) {
      const message = String(fault).slice(0, 2000);
      text = JSON.stringify({ id, error: { code: TOOL_FAILED, message } });
    }
    calls.delete(id);
    if (!signal.aborted) this.transport.send(text);
  }

  #take(message) {
    const { id, method, params } = message;
    if (method === "call_tool" || method === "approve") {
      // A call that crossed our cancel on the wire must not be carried out.
      const state = this.#open.get(params.run);
      if (state !== undefined && !state.cancelled) this.#serve(state, message);
    } else if (method === "$/cancelRequest") {
      for (const { calls } of this.#open.values()) calls.get(params.id)?.abort();
    } else if (method === undefined && this.#open.has(id)) {
      const state = this.#open.get(id);
      this.#open.delete(id);
      this.#stopTools(state);
      state.request.ended?.(message);
      state.resolve(message);
      this.changed();
    }
  }

  #lose(fault) {
    this.alive = false;
    for (const state of this.#open.values()) {
      this.#stopTools(state);
      state.reject(fault);
    }
    this.#open.clear();
    this.changed();
  }

  async close(reason) {
    for (const id of this.#open.keys()) this.#cancel(id, reason);
    await this.transport.close();
  }
}
