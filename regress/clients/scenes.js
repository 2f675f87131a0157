// usage: scenes.js url token socket
// What the Node package must do.  scenes.py has the same scenes.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { Client, Refused } from "brokerd";

const [URL, TOKEN, SOCKET] = process.argv.slice(2);
const TROUBLE = `
print(select(2, pcall(tools.big, {})))
print(select(2, pcall(tools.bad, {})))
io.stderr:write(("x"):rep(2000))
tools.add{a = 1, b = 2}
error("boom")
`;
const range = (count) => [...Array(count).keys()];

async function texts(client) {
  const add = { description: "Adds two numbers.", call: ({ a, b }) => a + b };
  const tools = { add, big: () => "é".repeat(70000), bad: () => null.member, none() {} };
  const chat = client.session({ tools });
  assert.match(await chat.describe(), /Adds two numbers/);
  assert.match(await chat.search("adds"), /add/);
  assert.equal((await chat.execute("tools.none{} return {'é'}")).text, 'returned: ["é"]');
  assert.equal((await chat.execute("return ('é'):rep(50000)")).value.length, 50000);
  let told;
  for (const [code, phrases] of [
    ["print('so far') return ('x'):rep(1 << 30)", ["so far\nfailed: ", "memory"]],
    ["--" + "é".repeat(70000), ["failed: the request is too large"]],
    [TROUBLE, ["too large", "TypeError", "stderr: xxx", "dropped", "boom", "1 ok, 2 failed"]],
  ]) {
    told = (await chat.execute(code)).text;
    for (const phrase of phrases) assert.ok(told.includes(phrase), `${phrase} in ${told}`);
  }
  const resume = told.match(/resume = "(.*)"/)[1];
  const again = await chat.execute("return tools.add{a = 1, b = 2}", { resume });
  assert.deepEqual([again.value, again.members.usage.tool_calls], [3, 0]);
}

async function atOnce(client) {
  const waiting = [];
  const meet = ({ n }) =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve(n)) === 12) for (const release of waiting) release();
    });
  const chat = client.session({ tools: { meet } });
  const code = "return parallel.map({1, 2, 3}, function(n) return tools.meet{n = n * input} end)";
  const values = async (runs) => (await Promise.all(runs)).map((answer) => answer.value);
  const wanted = range(4).map((n) => [n, 2 * n, 3 * n]);
  assert.deepEqual(await values(range(4).map((input) => chat.execute(code, { input }))), wanted);
  assert.deepEqual(await values(range(40).map((n) => chat.execute(`return ${n}`))), range(40));
}

async function cancelling(client) {
  const events = new EventEmitter();
  const controller = new AbortController();
  let paid = 0;
  const wait = (_, { signal }) => (events.emit("started", signal), once(signal, "abort"));
  const chat = client.session({ tools: { wait, pay: () => paid++ } });
  const run = chat.execute("pcall(tools.wait, {}) tools.pay{}", { signal: controller.signal });
  const [signal] = await once(events, "started");
  controller.abort();
  await assert.rejects(run, { name: "AbortError" });
  assert.equal((await chat.execute("sleep(0.05) return 1")).value, 1);
  assert.ok(signal.aborted && paid === 0);
}

async function approvals(client) {
  const answers = [true, "no", { allow: false, message: "Ask Ann." }, { allow: true, count: 2 }];
  const asked = [];
  const approve = ({ args, reason, labels }) => (asked.push([args, reason, labels]), answers.shift());
  const labels = { user: "bo" };
  const chat = client.session({ tools: { refund: ({ amount }) => amount }, approve, labels });
  const code = `return table.map({1, 2, 3, 4, 5}, function(n)
    local value, err = call_tool("refund", {amount = n})
        return err and err.message or value end)`;
  const [first, second, third, ...rest] = (await chat.execute(code)).value;
  assert.deepEqual([first, rest], [1, [4, 5]]);
  assert.match(second + third, /refused.*Ask Ann/);
  assert.deepEqual(asked, [1, 2, 3, 4].map((amount) => [{ amount }, "Money.", labels]));
}

async function restart(client) {
  const calls = [];
  const wait = (_, { signal }) => (calls.push("wait"), console.log("restart"), once(signal, "abort"));
  const chat = client.session({ tools: { fetch: () => calls.push("fetch"), wait } });
  await chat.execute('tools.fetch{} store.set("k", 1)');
  assert.ok(!(await chat.execute("tools.wait{}")).ok);
  const answer = await chat.execute('return store.get("k") == nil');
  assert.deepEqual([answer.value, answer.members.marks], [true, ["outside"]]);
  assert.deepEqual(calls, ["fetch", "wait"]);
}

function refused(client, word) {
  const fits = (fault) => fault instanceof Refused && fault.message.includes(word);
  return assert.rejects(client.session().execute(""), fits);
}

setTimeout(() => assert.fail("out of time"), 90000).unref();
const lines = ['ask tools "refund" reason "Money."', "limit output 1K", "limit message 128K"];
const options = [...lines, "limit memory 16M"].flatMap((line) => ["-o", line]);
for (const address of [URL, SOCKET, undefined]) {
  const client = new Client({ address, token: TOKEN, options });
  for (const scene of [texts, atOnce, cancelling, approvals]) await scene(client);
  if (address !== undefined) await restart(client);
  await client.close();
  await refused(client, "closed");
}
await refused(new Client({ address: URL, token: "wrong" }), "401");
await refused(new Client({ options: ["-o", "nonsense"] }), "brokerd");
console.log("done");
