// Needs: openapi-typescript $PADDOCK_URL/openapi.json --output paddock.d.ts
import { EventSourceParserStream } from "eventsource-parser/stream";
import createClient from "openapi-fetch";
import type { components, paths } from "./paddock.js";

const client = (token?: string) =>
  createClient<paths>({ baseUrl: process.env.PADDOCK_URL, headers: { Authorization: `Bearer ${token}` } });
const [runner, approver] = [client(process.env.RUN_TOKEN), client(process.env.APPROVE_TOKEN)];
const output_schema = { type: "object", properties: { refunded: { type: "number" } }, required: ["refunded"] };
const { data: run, error } = await runner.POST("/v1/runs", { body: { task: "Refund $20 of order A1001", output_schema } });
if (!run) throw new Error(error.error.message);

const { data: body } = await runner.GET("/v1/runs/{id}/stream", { params: { path: { id: run.run_id } }, parseAs: "stream" });
for await (const { data } of body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()) ?? []) {
  const event: components["schemas"]["StreamEvent"] = JSON.parse(data);
  if (event.type === "text") process.stdout.write(event.text);
  // A real app shows it to a person first.
  if (event.type === "ask") await approver.POST("/v1/approvals/{id}/approve", { params: { path: { id: event.id } } });
  if (event.type === "end") console.log("\nRefunded:", (event.run.output as { refunded: number }).refunded);
}
