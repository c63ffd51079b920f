// A model on loopback that plays the replies which a test has given it for a task.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A promise with its `open`, to hold a reply back. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

export const call = (tool, args) => ({ calls: [{ tool, args }] });
export const together = (...replies) => ({ calls: replies.flatMap((reply) => reply.calls) });

/**
 * A reply is a text or has some of `calls`, `text` (pieces, and latches between them), `status`,
 * `after` (a latch) and `tokens` (null for none). The same server is also a site, with `/held`.
 */
export async function startModel() {
  const [scripts, held] = [new Map(), latch()];
  const server = createServer(async (request, response) => {
    if (request.url === "/held") await held;
    if (request.method !== "POST" || !request.url.startsWith("/v1/")) {
      return response.writeHead(request.url.startsWith("/v1/") ? 404 : 200).end();
    }
    const body = Object(await json(request));
    const turns = body.messages ?? body.input;
    const place = (task) =>
      turns.findLastIndex((it) => it.role === "user" && JSON.stringify(it).includes(task));
    const task = [...scripts.keys()].reduce((best, it) => (place(it) > place(best) ? it : best), "\0");
    const made = turns
      .slice(place(task))
      .filter((it) => it.role === "assistant" || it.type === "function_call");
    const script = scripts.get(task) ?? [];
    const next = (typeof script === "function" ? script(body) : script)[made.length] ?? "Done.";
    const reply = typeof next === "string" ? { text: [next] } : next;
    await reply.after;
    if (reply.status) return send(response, { error: { message: "the request is malformed" } }, reply.status);
    if (request.url.endsWith("/messages")) return send(response, anthropic(reply));
    if (request.url.endsWith("/responses")) return send(response, responses(reply));
    await chat(response, reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${Object(server.address()).port}`, scripts, held, stop };
}

function send(response, body, status = 200) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

async function chat(response, { calls = [], text = [], tokens = 1990 }) {
  const event = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const piece of text) {
    if (typeof piece === "string") event({ choices: [{ delta: { content: piece } }] });
    else await piece;
  }
  const tool_calls = calls.map(({ tool, args }, index) => ({
    index,
    id: `call_${crypto.randomUUID()}`,
    function: { name: tool, arguments: JSON.stringify(args) },
  }));
  event({ choices: [{ delta: { tool_calls }, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }] });
  if (tokens !== null) event({ choices: [], usage: { prompt_tokens: tokens, completion_tokens: 10 } });
  response.end("data: [DONE]\n\n");
}

function anthropic({ calls = [], text = [] }) {
  const uses = calls.map(({ tool, args }) => ({ type: "tool_use", id: "toolu_1", name: tool, input: args }));
  const content = [...text.map((piece) => ({ type: "text", text: piece })), ...uses];
  return { content, stop_reason: calls.length > 0 ? "tool_use" : "end_turn" };
}

function responses({ calls = [], text = [] }) {
  const said = text.map((piece) => ({
    type: "message",
    role: "assistant",
    content: [{ type: "output_text", text: piece }],
  }));
  const made = calls.map(({ tool, args }) => ({
    type: "function_call",
    call_id: "call_1",
    name: tool,
    arguments: JSON.stringify(args),
  }));
  return { status: "completed", output: [...said, ...made] };
}
