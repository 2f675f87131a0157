// usage: sdk.js count pause direct|execute program-file value command [argument ...]
// Times the official SDK's client on a server that it starts, and prints the nanoseconds of each
// run.  With "direct" the program is JavaScript, and calls server-everything's echo.  With
// "execute" it is Lua, and the server is brokerd.
"use strict";

const assert = require("node:assert");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const { setTimeout: sleep } = require("node:timers/promises");

const [count, pause, kind, programFile, expected, command, ...args] = process.argv.slice(2);
const program = fs.readFileSync(programFile, "utf8");
const installed = createRequire(`${process.env.BENCH_NPM}/`);
const { Client } = installed("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = installed("@modelcontextprotocol/sdk/client/stdio.js");
const AsyncFunction = (async () => {}).constructor;
const WARM_UP_MS = 1500;

async function main() {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command, args }));
  const call = async (name, given) =>
    (await client.callTool({ name, arguments: given })).content[0].text;
  const echo = async ({ n }) => {
    const text = await call("echo", { message: String(n) });
    return { n: Number(text.slice("Echo: ".length)) };
  };
  const run =
    kind === "direct"
      ? new AsyncFunction("tools", program).bind(null, { echo })
      : () => call("execute", { code: program });
  const sample = async () => {
    const start = process.hrtime.bigint();
    const value = await run();
    const took = process.hrtime.bigint() - start;
    assert.strictEqual(String(value), expected, `wrong answer: ${value}, not ${expected}`);
    return took;
  };
  // The first run may wait for the server.  Then V8 compiles both sides as they are used.
  await sample();
  for (const end = Date.now() + WARM_UP_MS; Date.now() < end; ) await sample();
  for (let left = Number(count); left > 0; left--) {
    await sleep(Number(pause));
    console.log(String(await sample()));
  }
  await client.close();
}

main().catch((fault) => {
  console.error(fault.message);
  process.exit(1);
});
