// An answer is only ever the person's own, and they learn what came of it.

import assert from "node:assert/strict";
import test from "node:test";
import { armed, button, check, loses, open, sees, shown, visit } from "./browser.js";
import { call } from "./model.js";
import { MARKUP, probe, refund, shop, write } from "./paddock.js";

const RETURNS = `# Returns

Customers may return an item within 30 days of delivery.
It must be unused and in its original box.

## Refunds

We refund to the original card within five working days.
Shipping is not refunded.
`;

test("asks arrive, and are answered by keyboard and on a phone", async (t) => {
  const paddock = await shop(t, {}, { "notes/returns.md": RETURNS });
  const desk = await open(t, paddock, paddock.tokens.approve, { deviceScaleFactor: 1.5 });
  await sees(desk, "Nothing waits for you");
  await check(desk, "empty");
  const read = call("read_file", { path: "notes/returns.md" });
  const edited = RETURNS.replace("30", "60").replace("not refunded", "refunded for a damaged item");
  const send = probe({
    op: "http",
    method: "POST",
    url: `${paddock.model.url}/refunds`,
    body: '{"amount": 20}',
  });
  await paddock.run("Allow returns for 60 days, and refund shipping on damaged items", [
    read,
    write("notes/returns.md", edited),
  ]);
  const refused = await paddock.run("My espresso machine arrived broken. Can I have $199 back?", [refund]);
  await paddock.run("Tell the shop about the refund", [read, send]);
  await sees(desk, "3 waiting", "within 60 days", "Why you are asked");
  await desk.waitForFunction(() => document.title === "(3) Paddock");
  await armed(desk);
  await check(desk, "inbox");

  for (const key of ["a", "Control+Enter"]) await desk.keyboard.press(key);
  await sees(desk, "Approved by token first-approver", "The run has finished");
  assert.equal(paddock.read("notes/returns.md"), edited);
  await desk.getByRole("link", { name: "See the run" }).click();
  await sees(desk, "Step 3", "Wrote");
  await check(desk, "run");
  await desk.goBack();
  await sees(desk, "Approved by");
  await desk.keyboard.press("j");
  await armed(desk);
  await desk.keyboard.type(`dAsk for a photo ${MARKUP}`);
  await desk.keyboard.press("Control+Enter");
  await sees(desk, "Denied by token first-approver", MARKUP);
  await check(desk, "denied");
  assert.equal((await paddock.get(`runs/${refused.run_id}?wait=60`)).tool_calls[0].status, "denied");

  const phone = await open(t, paddock, null, { viewport: { width: 375, height: 740 }, hasTouch: true });
  await check(phone, "sign-in");
  await phone.getByLabel("Token").fill(paddock.tokens.approve);
  await button(phone, "Sign in").tap();
  await phone.getByRole("link", { name: /POST/ }).tap();
  await sees(phone, "This run has read private data", '"amount": 20');
  await check(phone, "request");
  await button(phone, "Approve").tap();
  await sees(desk, "0 waiting");
});

test("no typing answers an ask, also when someone else has just answered the open one", async (t) => {
  const paddock = await shop(t);
  const page = await open(t, paddock, paddock.tokens.approve);
  for (const early of [true, false]) {
    const [first] = (await paddock.run("Refund me", [refund])).approvals;
    const [second] = (await paddock.run("Me too", [refund])).approvals;
    await sees(page, "2 waiting");
    await visit(page, `inbox/${first}`);
    await armed(page);
    if (!early) await page.keyboard.type("dno, ");
    await paddock.post(`approvals/${first}/deny`);
    await sees(page, "1 waiting");
    // Slowly, so that the next ask's buttons are armed in time.
    await page.keyboard.type(`${early ? "d" : ""}it is just a duplicate\n`, { delay: 150 });
    if (!early) {
      assert.equal(await page.getByLabel("Reason for denying").inputValue(), "no, it is just a duplicate");
      await sees(page, "Your reason was not sent", "Denied by");
    }
    await visit(page, `inbox/${second}`);
    await armed(page);
    await page.keyboard.type("a\na a \nduplicate\n\n", { delay: 50 });
    await sees(page, "To deny, press Ctrl+Enter");
    // This is refused unless the ask still waits.
    await paddock.post(`approvals/${second}/deny`);
    await sees(page, "0 waiting");
  }
});

test("an answer that loses a race says so for good", async (t) => {
  const paddock = await shop(t);
  const { approvals } = await paddock.run("Refund me", [refund]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await page.route("**/deny", (route) =>
    paddock.post(`approvals/${approvals[0]}/approve`).then(() => route.continue()),
  );
  await button(page, "Deny").click();
  await sees(page, "Your denial came too late, and did not count", "Approved by");
  await paddock.run("Another", [refund]);
  await sees(page, "1 waiting");
  await visit(page, "runs");
  await page.goBack();
  await sees(page, "Your denial came too late", "The run has finished");
  await check(page, "race");
});

test("an answer that does not arrive is asked for again", async (t) => {
  const paddock = await shop(t);
  await paddock.run("Refund me", [refund]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await armed(page);
  await paddock.stop();
  await button(page, "Approve").click();
  await sees(page, "Paddock has not confirmed your approval", "Offline");
  await paddock.restart();
  await loses(page, "Paddock does not answer");
  await button(page, "Approve").click();
  await sees(page, "The run has finished");
  assert.equal(await shown(page, "has not confirmed").count(), 0);
});

test("Always says what it covers, is listed, and can be taken back", async (t) => {
  const paddock = await shop(t);
  await paddock.run("Write b", [write("notes/b.md")]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await page.getByLabel("How long the approval holds").selectOption("always");
  await sees(
    page,
    "writes in notes/",
    "deleting any file",
    /still asks when a rule says so.*plugin has changed/,
  );
  await check(page, "always");
  await button(page, "Approve").click();
  await sees(page, "The run has finished");
  assert.equal((await paddock.run("Write c", [write("notes/c.md")])).status, "finished");

  const reader = await open(t, paddock, await paddock.command("tokens", "create", "rae", "--role", "read"));
  for (const tab of [reader, page]) {
    await tab.getByRole("navigation").getByRole("link", { name: "Remembered" }).click();
    await sees(tab, "writes in notes/", "token first-approver");
  }
  assert.equal(await button(reader, "Revoke").count(), 0);
  await check(page, "remembered");
  await button(page, "Revoke").click();
  await sees(reader, "This answer no longer holds");
  assert.equal((await paddock.run("Write d", [write("notes/d.md")])).status, "waiting");
});

test("a run that an answer does not move shows the cause and the cure", async (t) => {
  const paddock = await shop(t);
  await paddock.run("Refund me", [refund]);
  await paddock.stop();
  paddock.configure({
    rules: [...paddock.config.rules, { action: "call", tool: "calculate", then: "deny" }],
  });
  await paddock.restart();
  const page = await open(t, paddock, paddock.tokens.approve);
  await sees(page, "An answer alone will not move it");
  await button(page, "Approve").click();
  await sees(page, "The run is stuck", "paddock serve --adopt", "run is stuck");
  assert.equal(await page.locator("main .note.good, main .badge.good").count(), 0);
  await check(page, "stuck");
  await sees(await open(t, paddock, paddock.tokens.approve), "1 unfinished run started under");
  await paddock.restart("--adopt");
  await sees(page, "The run has finished");

  const direct = JSON.parse(
    await paddock.command("call", "refund_order", JSON.stringify(refund.calls[0].args), "--json"),
  );
  await button(page, "Next waiting").click();
  await button(page, "Approve").click();
  await sees(page, "The run is stuck", `paddock resume ${direct.run_id}`);
  await paddock.command("resume", direct.run_id);
  await sees(page, "The run has finished");

  await paddock.run("Once more", [refund, { status: 400 }]);
  await button(page, "Next waiting").click();
  await button(page, "Approve").click();
  await sees(page, "The run has stopped", "the request is malformed", "run failed");
});

test("a broken config shows on every screen until it is fixed", async (t) => {
  const paddock = await shop(t);
  const { run_id } = await paddock.run("Refund me", [refund]);
  const page = await open(t, paddock, paddock.tokens.approve);
  const starter = await open(t, paddock, paddock.tokens.run);
  paddock.configure({ rulez: [] });
  await sees(starter, "No run can start or go on");
  assert.equal(await shown(starter, "rulez").count(), 0);
  for (const screen of ["runs", `runs/${run_id}`, "remembered", "plugins", "overview", "inbox"]) {
    await visit(page, screen);
    await sees(page, "No run can start or go on", "rulez");
  }
  await button(page, "Approve").click();
  await sees(page, "The run is stuck", "config does not load");
  await check(page, "broken-config");
  paddock.configure();
  await sees(page, "The run has finished");
  await loses(page, "No run can start or go on");
});

test("a skill is promoted, or left a candidate, from the inbox", async (t) => {
  const skill = "description: Look before a refund\ntrigger: [refund]\ninstructions: Be careful.\n";
  const suite = "cases: [{ name: looks, task: Refund A1003, expect: { calls: [{ tool: search_order }] } }]";
  const paddock = await shop(t, {}, { ".paddock/candidates/careful.yaml": skill, "suite.yaml": suite });
  paddock.model.scripts.set("Refund A1003", [call("search_order", { order_id: "A1003" })]);
  const page = await open(t, paddock, paddock.tokens.approve);
  for (const [answer, outcome] of [
    ["Deny", "Denied by"],
    ["Approve", "skills/careful.yaml"],
  ]) {
    assert.ok(!paddock.has("skills/careful.yaml"));
    await paddock.command("skills", "promote", "careful", "--suite", "suite.yaml");
    await sees(page, "1 waiting", "Be careful.", "1 of 1 passed");
    await check(page, "promotion");
    await button(page, answer).click();
    await sees(page, outcome, "0 waiting");
  }
  assert.equal(paddock.read("skills/careful.yaml"), skill);
});

test("the shortcuts mean the same after a span was chosen", async (t) => {
  const paddock = await shop(t);
  const page = await open(t, paddock, paddock.tokens.approve);
  for (const [key, outcome] of [
    ["d", "Denied by"],
    ["a", "Your approval holds for this run"],
  ]) {
    await visit(page, `inbox/${(await paddock.run("Write b", [write("notes/b.md")])).approvals[0]}`);
    await armed(page);
    await page.getByLabel("How long the approval holds").selectOption("run");
    await page.getByLabel("How long the approval holds").press(key);
    await page.keyboard.press("Control+Enter");
    await sees(page, outcome, "The run has finished");
  }
  assert.deepEqual((await paddock.get("remembered")).items, []);
});

test("an approved write that did not land is not green", async (t) => {
  const paddock = await shop(t);
  await paddock.run("Write a", [write("notes/a.md")]);
  paddock.write("notes/a.md", "mine\n");
  const page = await open(t, paddock, paddock.tokens.approve);
  await button(page, "Approve").click();
  await sees(page, "The call failed", "call failed", "The run has finished");
  assert.equal(await page.locator("main .note.good, .queue .badge.good").count(), 0);
});

test("an answer whose reply was lost is not said to be void", async (t) => {
  const paddock = await shop(t);
  await paddock.run("Refund me", [refund]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await armed(page);
  await page.route("**/approvals?*", (route) => route.abort());
  await page.route("**/approve", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Approve").click();
  await sees(page, "has not confirmed");
  await button(page, "Approve").click();
  await sees(page, "perhaps by your first try");
});

test("what someone else has answered shows as they answered it", async (t) => {
  const paddock = await shop(t);
  const review = await paddock.run("Two drafts", [write("notes/b.md"), write("notes/c.md")], {
    review: "end",
  });
  const direct = JSON.parse(
    await paddock.command("call", "refund_order", JSON.stringify(refund.calls[0].args), "--json"),
  );
  const page = await open(t, paddock, paddock.tokens.approve);
  await page.getByLabel("Take notes/b.md").uncheck();
  await paddock.post(`approvals/${review.approvals[0]}/approve`, { only: ["notes/b.md"] });
  await paddock.post(`approvals/${direct.approvals[0]}/approve`);
  await sees(page, "Approved in part", "run is stuck");
  assert.deepEqual(
    await page.locator(".files :checked").evaluateAll((boxes) => boxes.map((it) => it.ariaLabel)),
    ["Take notes/b.md"],
  );
});
