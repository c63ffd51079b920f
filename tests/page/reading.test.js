// What an ask shows, and how the inbox keeps the person's place.

import assert from "node:assert/strict";
import test from "node:test";
import { armed, button, check, open, sees, visit } from "./browser.js";
import { MARKUP, probe, refund, shop, write } from "./paddock.js";

test("each kind of change is drawn, and nothing in it hides", async (t) => {
  const paddock = await shop(t, {}, { "notes/b.md": "moved\n", "notes/logo.png": Buffer.from([0, 1, 2]) });
  const ops = probe(
    { op: "write", path: "notes/a.md", text: `one\n${MARKUP}\u202e` },
    { op: "rename", from: "notes/b.md", to: "notes/c\nd.md" },
    { op: "remove_file", path: "notes/logo.png" },
    { op: "mkdir", path: "notes/new" },
  );
  await paddock.run("Tidy up", [ops]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await sees(page, MARKUP, "No newline at end of file", "Binary content, 3 bytes", "notes/new/");
  assert.deepEqual(await page.locator(".sheet .panel mark").allTextContents(), ["U+000A", "U+202E"]);
  await check(page, "diff");
});

test("a large change opens with its counts and its files, deletions first", async (t) => {
  const paddock = await shop(t, {}, { "notes/zebra.md": "stripes\n" });
  const created = Array.from({ length: 71 }, (_, n) => ({
    op: "write",
    path: `notes/draft-${n}.md`,
    text: "x",
  }));
  const ops = probe(...created, { op: "remove_file", path: "notes/zebra.md" });
  const page = await open(t, paddock, paddock.tokens.approve);
  for (const review of ["each", "end"]) {
    const [id] = (await paddock.run("Draft", [ops], { review })).approvals;
    await visit(page, `inbox/${id}`);
    await page
      .locator(`[aria-current][href$="${id}"]`, { hasText: "1 deleted, 71 created: notes/zebra.md" })
      .waitFor();
    assert.deepEqual(await page.locator(".counts .badge").allTextContents(), ["1 deleted", "71 created"]);
    const files = page.locator(".files .file");
    assert.equal(await files.count(), 72);
    assert.equal(await files.first().textContent(), "deletednotes/zebra.md");
    assert.ok((await files.first().boundingBox()).y < (await page.locator(".decision").boundingBox()).y - 40);
    assert.match(await page.locator(".sheet .panel").first().textContent(), /zebra.*stripes/);
    await check(page, `large-${review}`);
  }
});

test("a review is sent back, and then taken in part", async (t) => {
  const paddock = await shop(t);
  const drafts = [write("notes/draft-1.md"), write("notes/draft-2.md")];
  const { run_id } = await paddock.run("Write two drafts", drafts, { review: "end" });
  const page = await open(t, paddock, paddock.tokens.approve);
  await sees(page, "This run wants to change 2 files", "Discard");
  await page.getByLabel("Comment for the agent").fill("Are you sure?");
  await button(page, "Send back").click();
  await sees(page, "Sent back by", "sent back");
  await page.getByRole("link", { name: "another answer" }).click();
  await page.getByLabel("Take notes/draft-1.md").uncheck();
  await visit(page, `runs/${run_id}`);
  await page.goBack();
  await button(page, "Approve 1 of 2").click();
  await sees(page, "Approved in part by", "The run has finished");
  assert.ok(!paddock.has("notes/draft-1.md") && paddock.has("notes/draft-2.md"));
});

test("the inbox keeps the person's place", async (t) => {
  const paddock = await shop(t);
  const long = write("notes/long.md", "line\n".repeat(400));
  const ids = [];
  for (const reply of [long, refund, refund]) ids.push((await paddock.run("Do it", [reply])).approvals[0]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await page.waitForURL(`**/#/inbox/${ids[0]}`);
  await page.keyboard.press("PageDown");
  await page.waitForFunction(() => document.querySelector(".details").scrollTop > 100);

  await page.keyboard.press("j");
  await page.getByLabel("Reason for denying").fill("Ask for a photo");
  await page.locator(".sheet .facts a").click();
  await sees(page, "It waits for a person");
  await page.getByRole("navigation").getByRole("link", { name: "Inbox" }).click();
  await page.waitForURL(`**/#/inbox/${ids[1]}`);
  assert.equal(await page.getByLabel("Reason for denying").inputValue(), "Ask for a photo");

  await button(page, "Deny").click();
  await button(page, "Next waiting").click();
  await page.waitForURL(`**/#/inbox/${ids[2]}`);
  await page.reload();
  await page.locator(`[aria-current][href$="${ids[2]}"]`).waitFor();
});

test("an ask leaves with its cancelled run, and comes back when that is resumed", async (t) => {
  const paddock = await shop(t);
  const { run_id } = await paddock.run("Refund me", [refund]);
  const page = await open(t, paddock, paddock.tokens.approve);
  await armed(page);
  await paddock.post(`runs/${run_id}/cancel`);
  await sees(page, "0 waiting", "withdrawn", "The run was cancelled");
  await check(page, "withdrawn");
  await paddock.post(`runs/${run_id}/resume`);
  await sees(page, "1 waiting");
  await armed(page);

  for (const screen of ["inbox/0123456789ab-1", "runs/0123456789ab"]) {
    await visit(page, screen);
    await sees(page, /there is no (run|approval)/i);
    await check(page, "unknown");
  }
});

test("a stale sign-in link does not erase a good token", async (t) => {
  const paddock = await shop(t);
  const stale = await paddock.command("tokens", "create", "old", "--role", "approve");
  await paddock.command("tokens", "revoke", "old");
  const page = await open(t, paddock, stale);
  await sees(page, "does not know this token");
  await page.getByLabel("Token").fill(paddock.tokens.approve);
  await page.getByLabel("Stay signed in").check();
  await button(page, "Sign in").click();
  await sees(page, "Nothing waits for you");
  await page.goto(`${paddock.url}/#token=${stale}`);
  await sees(page, "That sign-in link no longer works", "Nothing waits for you");
  assert.ok(!page.url().includes("pdk_"));
  await check(page, "stale-link");
  await page.reload();
  await sees(page, "Nothing waits for you");
});

test("an inbox that cannot be read does not look empty", async (t) => {
  const paddock = await shop(t);
  const page = await open(t, paddock, paddock.tokens.approve);
  await visit(page, "plugins");
  await sees(page, "orders");
  await page.route("**/approvals?*", (route) => route.fulfill({ status: 503 }));
  await visit(page, "inbox");
  await sees(page, "The server answered 503");
  assert.equal(await page.getByText(/Nothing waits|0 waiting/).count(), 0);
  await page.unroute("**/approvals?*");
  await sees(page, "Nothing waits for you");
});
