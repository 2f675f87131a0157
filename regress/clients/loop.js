// The code tool in the Vercel AI SDK's own agent loop, with its mock model.

import assert from "node:assert/strict";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Client } from "brokerd";
import { codeTool } from "brokerd/ai";
import { z } from "zod";

const code = `return table.map({5, -1, 500, 900}, function(amount)
  local value, err = call_tool("refund", {amount = amount})
  return err and err.message or value
end)`;
const refunded = [];
const asked = [];
const tools = {
  refund: tool({
    description: "Gives money back.",
    inputSchema: z.object({ amount: z.number().refine((n) => n > 0), unit: z.string().default("EUR") }),
    needsApproval: async ({ amount }) => amount > 100,
    async *execute({ amount, unit }, { experimental_context: who }) {
      yield "working";
      refunded.push(amount);
      yield `${amount} ${unit} to ${who}`;
    },
  }),
};

const reply = (unified, part) => ({
  content: [part],
  finishReason: { unified },
  usage: { inputTokens: {}, outputTokens: {} },
  warnings: [],
});
const call = { type: "tool-call", toolCallId: "1", toolName: "execute", input: JSON.stringify({ code }) };
const replies = [reply("tool-calls", call), reply("stop", { type: "text", text: "Done." })];
const model = new MockLanguageModelV3({ doGenerate: async () => replies.shift() });

const client = new Client();
await assert.rejects(codeTool(client.session(), tools), /refund needs approval/);
const approve = ({ args }) => (asked.push(args), args.amount === 500);
const execute = await codeTool(client.session({ approve }), tools);
const settings = { model, prompt: "Refund.", stopWhen: stepCountIs(3), experimental_context: "Bo" };
assert.equal((await generateText({ ...settings, tools: { execute } })).text, "Done.");
await client.close();

const [first, second] = model.doGenerateCalls;
assert.match(first.tools[0].description, /Gives money back/);
const read = second.prompt.at(-1).content[0].output.value;
assert.match(read, /"5 EUR to Bo",.*invalid arguments.*"500 EUR to Bo",.*approval was refused/);
assert.deepEqual(refunded, [5, 500]);
assert.deepEqual(asked, [500, 900].map((amount) => ({ amount, unit: "EUR" })));
console.log("done");
