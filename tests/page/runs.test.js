// One run, while it works and after.

import assert from "node:assert/strict";
import test from "node:test";
import { button, check, loses, open, sees, shown, visit } from "./browser.js";
import { call, latch, together } from "./model.js";
import { fromRepository, MARKUP, probe, shop, write } from "./paddock.js";

const sum = (expression) => call("calculate", { expression });
const step = (page, number) => page.locator(".timeline > li").nth(number - 1);

async function watch(t, paddock, { run_id }) {
  const page = await open(t, paddock, paddock.tokens.approve);
  await visit(page, `runs/${run_id}`);
  return page;
}

async function readPrompt(page, number, ...texts) {
  await step(page, number).getByRole("button", { name: "Exact prompt" }).click();
  for (const text of texts)
    await page.getByRole("dialog").locator("pre", { hasText: text }).first().waitFor();
}

test("the step under way and the step that failed each have their request", async (t) => {
  const [paddock, after] = [await shop(t), latch()];
  const page = await watch(
    t,
    paddock,
    await paddock.begin("Add up", [sum("1+1"), sum("6*7"), { status: 400, after }]),
  );
  await step(page, 3).getByText("under way").waitFor();
  await sees(page, "the model is writing");
  await readPrompt(page, 3, /\b42\b/);
  await page.keyboard.press("Escape");
  after.open();
  await step(page, 3).getByText("failed").waitFor();
  await sees(page, "the request is malformed");
  await check(page, "failed");
  await readPrompt(page, 3, /\b42\b/);
  await check(page, "prompt");
});

for (const provider of ["anthropic", "openai-responses"]) {
  test(`a request to ${provider} reads as a conversation`, async (t) => {
    const paddock = await shop(t, { model: { provider } });
    const page = await watch(
      t,
      paddock,
      await paddock.run("First line\nsecond line", [sum("6*7"), "It is 42."]),
    );
    await readPrompt(page, 2, /^First line\nsecond line/, /\b42\b/, "calculate");
    await check(page, provider);
    await page.getByLabel("As JSON").check();
    const { request } = await paddock.get(`${page.url().split("#/")[1]}/steps/2`);
    assert.deepEqual(JSON.parse(await page.getByRole("dialog").locator("pre").textContent()), request);
  });
}

test("two clicks on Cancel only cancel, and Resume is offered only where it can work", async (t) => {
  const [paddock, after] = [await shop(t, { loop: { surge_factor: 0, max_iterations: 2 } }), latch()];
  const run = await paddock.begin("Add up", [{ ...sum("1+1"), after }, sum("2+2"), "Four."]);
  const page = await watch(t, paddock, run);
  await button(page, "Cancel run").hover();
  await page.locator("[aria-disabled=false]").waitFor();
  for (let click = 0; click < 6; click++) {
    await page.mouse.down();
    await page.mouse.up();
    await page.waitForTimeout(300);
  }
  await sees(page, "cancelled", "no reply");
  assert.equal((await paddock.get(`runs/${run.run_id}`)).status, "cancelled");

  after.open();
  await button(page, "Resume").click();
  await sees(page, "reached its limit of 2 steps");
  assert.equal(await button(page, "Resume").count(), 0);
  await check(page, "limit");
  paddock.configure({ loop: { surge_factor: 0 } });
  await button(page, "Resume").click();
  await sees(page, "Four.");
  await loses(page, "reached its limit");

  const direct = JSON.parse(await paddock.command("call", "calculate", '{"expression": "1/"}', "--json"));
  await visit(page, `runs/${direct.run_id}`);
  await sees(page, "Calls without a step");
  assert.equal(await page.locator("main").getByRole("button").count(), 0);
});

test("an error goes when its cause has", async (t) => {
  const [paddock, after] = [await shop(t), latch()];
  const page = await watch(t, paddock, await paddock.begin("Wait", [{ text: ["Done."], after }]));
  await page.route("**/cancel", (route) => route.abort());
  await button(page, "Cancel run").click();
  await sees(page, "Paddock does not answer");
  after.open();
  await loses(page, "Paddock does not answer");
});

test("a call under way is running, and one that is unfolded stays so", async (t) => {
  const rules = [{ action: "http", then: "allow" }];
  const paddock = await shop(t, { rules });
  const slow = probe({ op: "http", method: "GET", url: `${paddock.model.url}/held` });
  const page = await watch(
    t,
    paddock,
    await paddock.begin("Fetch", [together(sum("6*7"), slow, write("notes/b.md"))]),
  );
  const badges = () => page.locator(".call summary .badge").allTextContents();
  await page.locator(".call", { hasText: "running" }).waitFor();
  await page.locator(".call summary", { hasText: "calculate" }).click();
  await sees(page, "What the model was told");
  assert.deepEqual(await badges(), ["ok", "running", "queued"]);
  paddock.model.held.open();
  await sees(page, "It waits for a person");
  assert.deepEqual(await badges(), ["ok", "ok", "waiting"]);
  assert.equal(await shown(page, "What the model was told").count(), 1);
  await check(page, "calls");
});

test("a workflow shows its child's work as its own, and the child has a short title", async (t) => {
  const stages = [
    { name: "find", instruction: "Find the order.", tools: ["calculate"] },
    { name: "check", instruction: "Check it again.", tools: ["calculate"] },
  ];
  const [paddock, after] = [await shop(t, {}, { "workflows/two.yaml": JSON.stringify({ stages }) }), latch()];
  const run = await paddock.begin("Look up A1001", [sum("1+1"), { text: ["Found."], after }], {
    workflow: "two",
  });
  const page = await watch(t, paddock, run);
  await page.locator(".facts div", { hasText: /^Tokens2,000$/ }).waitFor();
  await sees(page, "the model is writing");
  assert.equal((await paddock.get("runs")).items[0].tokens, 2000);
  assert.equal((await paddock.get("overview")).totals.tokens, 2000);
  after.open();
  await sees(page, "stage check", "finished");
  await check(page, "tree");
  await page.getByRole("link", { name: "stage find" }).click();
  await page.getByRole("heading", { name: "Stage find", exact: true }).waitFor();
  await sees(page, "Look up A1001", "Its instructions");
  await check(page, "child");
});

test("a request has one figure, in text, and an estimate says so", async (t) => {
  const paddock = await shop(t, { context: { max_context_tokens: 8000 } });
  const replies = [
    { ...sum("1+1"), tokens: 2469 },
    { text: ["Two."], tokens: null },
  ];
  const page = await watch(t, paddock, await paddock.run("Add up", replies));
  await step(page, 1).getByText("shop-model · 2,469 tokens in").waitFor();
  await step(page, 2)
    .getByText(/about [\d,]+ tokens in/)
    .waitFor();
  const layers = (await step(page, 1).locator(".layers").textContent()).match(/\d[\d,]*/g);
  assert.equal(
    layers.reduce((all, figure) => all + Number(figure.replaceAll(",", "")), 0),
    2469,
  );
  await page.getByRole("button", { name: /^Step 1: 2,469 of/ }).waitFor();
});

test("a long answer is shown once, folded", async (t) => {
  const paddock = await shop(t);
  const lines = Array.from({ length: 800 }, (_, n) => `Line ${n + 1}.`);
  const page = await watch(
    t,
    paddock,
    await paddock.run(`${MARKUP} ${"word ".repeat(500)}`, [lines.join("\n")]),
  );
  await sees(page, "Line 1.");
  assert.deepEqual([await shown(page, "Line 1.").count(), await shown(page, "Line 800.").count()], [1, 0]);
  await check(page, "long");
  await button(page, "Show all 800 lines").click();
  assert.equal(await shown(page, "Line 800.").count(), 1);
});

test("a run token starts a task, watches the answer, and goes on with the conversation", async (t) => {
  const [paddock, rest] = [await shop(t), latch()];
  paddock.model.scripts.set("你好", [{ text: ["Hello, ", rest, "how can I help?"] }]);
  paddock.model.scripts.set("What did I say?", (body) => [
    JSON.stringify(body).includes("你好") ? "You greeted me." : "No idea.",
  ]);
  const page = await open(t, paddock, paddock.tokens.run);
  assert.equal(await page.getByRole("link", { name: "Inbox" }).count(), 0);
  await check(page, "start");
  await page.getByLabel("Task", { exact: true }).fill("你好");
  await button(page, "Start run").click();
  await sees(page, "Hello,");
  rest.open();
  await sees(page, "Hello, how can I help?");
  await page.getByLabel("Reply").fill("What did I say?");
  await page.keyboard.press("Control+Enter");
  await sees(page, "You greeted me.", "Earlier in this conversation", "Hello, how can I help?");
  await page.getByLabel("Reply").waitFor();
  await check(page, "conversation");
});

test("nested calls, programs and MCP servers show in the timeline and among the plugins", async (t) => {
  const scripts = ["local.py", "tools.py"].map((name) => [
    `server/${name}`,
    fromRepository(`tests/mcp_servers/scripts/${name}`),
  ]);
  const plugins = {
    shell: { read: ["notes"], calls: ["calculate"], exec: ["/usr/bin/python3"] },
    docs: {
      mcp: { command: ["/usr/bin/python3", "server/local.py"], tools: ["read"] },
      read: ["server/**", "server.json", "notes/**"],
    },
  };
  const paddock = await shop(t, { plugins }, Object.fromEntries(scripts));
  const script = call("run_shell", { command: "calculate --expression 6*7; /usr/bin/python3 -c 'print(1)'" });
  const replies = [
    script,
    call("read", { path: "notes/a.md" }),
    call("read_file", { path: `secret/${MARKUP}` }),
  ];
  const page = await watch(t, paddock, await paddock.run("Work it out", replies));
  await step(page, 1).locator(".nested .call", { hasText: "calculate" }).waitFor();
  await sees(page, "1 call that it made", "Programs", "MCP server docs");
  assert.equal(await shown(page, "Calls without a step").count(), 0);
  await check(page, "nested");

  await page.getByRole("link", { name: "Plugins" }).click();
  const card = (name) =>
    page.locator(".plugin", { has: page.getByRole("heading", { name, exact: true }) }).textContent();
  assert.match(await card("shell"), /May call the toolscalculate.*May start the programs\/usr\/bin\/python3/);
  assert.match(await card("docs"), /MCP server.*confined program \/usr\/bin\/python3/);
  assert.match(await card("orders"), /In a confined process of its own/);
  assert.match(await card("files"), /Recent refusals.*secret\//);
  await check(page, "plugins");
});
