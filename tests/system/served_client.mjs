// Run by test_served_clients.py, with the server's base URL as its argument.
import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";

const model = "simulator";
const client = new OpenAI({ baseURL: process.argv[2], apiKey: "none", maxRetries: 0 });
const messages = [{ role: "user", content: "What's the weather in Oslo?" }];
const weather = {
  name: "get_weather",
  description: "Get the weather in a city.",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

async function following(script, options = {}) {
  const made = await client.post("/scripts", { body: { script } });
  return client.withOptions({ baseURL: made.base_url, ...options });
}

test("the list of models", async () => {
  assert.deepEqual((await client.models.list()).data.map((each) => each.id), [model]);
});

for (const stream of [false, true]) {
  test(`the SDK's own tool loop, with stream ${stream}`, async () => {
    const asked = [];
    const run = ({ city }) => {
      asked.push(city);
      return { temperature: 987 };
    };
    const tools = [{ type: "function", function: { ...weather, function: run, parse: JSON.parse } }];
    const runner = client.chat.completions.runTools({ model, messages, tools, stream });
    assert.match(await runner.finalContent(), /987/);
    assert.deepEqual(asked, ["Oslo"]);
  });
}

test("a streamed response, and a reference to its call", async () => {
  const tools = [{ type: "function", ...weather }];
  const first = await client.responses.stream({ model, input: messages, tools }).finalResponse();
  const [call] = first.output;
  assert.deepEqual(JSON.parse(call.arguments), { city: "Oslo" });
  const result = { type: "function_call_output", call_id: call.call_id, output: "987 degrees" };
  const input = [...messages, { type: "item_reference", id: call.id }, result];
  assert.match((await client.responses.create({ model, input, tools })).output_text, /987/);
});

test("a broken history", async () => {
  const orphan = { role: "tool", tool_call_id: "call_1", content: "9" };
  const request = client.chat.completions.create({ model, messages: [...messages, orphan] });
  await assert.rejects(request, { status: 400, param: "messages.[1].role" });
});

for (const [fault, raised] of [
  [400, OpenAI.BadRequestError],
  [429, OpenAI.RateLimitError],
  [502, OpenAI.InternalServerError],
  ["timeout", OpenAI.APIConnectionTimeoutError],
  ["disconnect", OpenAI.APIConnectionError],
]) {
  test(`the fault ${fault}`, async () => {
    const scripted = await following([{ fault }], fault === "timeout" ? { timeout: 300 } : {});
    const request = scripted.chat.completions.create({ model, messages });
    await assert.rejects(request, (error) => error.constructor === raised);
  });
}

test("thirty scripts at once", async () => {
  const texts = Array.from({ length: 30 }, (_, number) => `答えは ${number} です。`);
  const answers = texts.map(async (text) => {
    const scripted = await following([{ fault: 503 }, text], { maxRetries: 1 });
    return scripted.chat.completions.stream({ model, messages }).finalContent();
  });
  assert.deepEqual(await Promise.all(answers), texts);
});
