// Turns a set of Vercel AI SDK tools into one tool that runs a program.

import { randomUUID } from "node:crypto";
import { asSchema, jsonSchema, tool } from "ai";

import { consult } from "./connection.js";

const SCHEMA = {
  type: "object",
  properties: {
    code: { type: "string", description: "The Lua program." },
    resume: { type: "string", description: "From a failure's reply, to repeat no call." },
  },
  required: ["code"],
  additionalProperties: false,
};

// Refuses a tool whose protection would be lost.
async function adopt(session, name, original) {
  if (typeof original.execute !== "function")
    throw new TypeError(`${name} has no execute function, so a program cannot call it`);
  if (original.needsApproval && session.approve === undefined)
    throw new TypeError(`${name} needs approval, and the session has no approve function`);
  const { jsonSchema: schema, validate } = asSchema(original.inputSchema);
  return { name, original, validate, schema: await schema };
}

// All but printable ASCII is escaped, so that no character can hide another.
function shown(value) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[^ -~]/g, escape);
}

async function approve(session, name, args, signal) {
  const text = `A program asks to call a tool.\nTool: ${name}\nArguments: ${shown(args)}`;
  const question = { tool: name, args, reason: "The tool needs approval.", text };
  const { allow, message } = await consult(session.approve, question, signal);
  if (!allow) throw new Error(message ?? "approval was refused");
}

// A tool may stream previews; its result is the last value.
async function finalValue(result) {
  if (result?.[Symbol.asyncIterator] === undefined) return result;
  let last;
  for await (last of result);
  return last;
}

async function call(session, { name, original, validate }, args, options) {
  const checked = (await validate?.(args)) ?? { success: true, value: args };
  if (!checked.success) throw new Error(`invalid arguments: ${checked.error.message}`);
  const { needsApproval } = original;
  const isFunction = typeof needsApproval === "function";
  if (isFunction ? await needsApproval(checked.value, options) : needsApproval)
    await approve(session, name, checked.value, options.abortSignal);
  options.abortSignal.throwIfAborted();
  return finalValue(original.execute(checked.value, options));
}

function serve(session, adopted, outer) {
  const entries = adopted.map((each) => {
    const { name, original, schema } = each;
    const run = (args, { signal }) => {
      const toolCallId = `${outer.toolCallId}-${randomUUID()}`;
      return call(session, each, args, { ...outer, toolCallId, abortSignal: signal });
    };
    return [name, { description: original.description, schema, call: run }];
  });
  return Object.fromEntries(entries);
}

export async function codeTool(session, tools, params = {}) {
  const adopted = await Promise.all(Object.entries(tools).map((entry) => adopt(session, ...entry)));
  return tool({
    description: await session.describe({ tools: serve(session, adopted) }),
    inputSchema: jsonSchema(SCHEMA),
    async execute({ code, resume }, options) {
      const run = { ...params, resume: resume || undefined, signal: options.abortSignal };
      run.tools = serve(session, adopted, options);
      return (await session.execute(code, run)).text;
    },
  });
}
