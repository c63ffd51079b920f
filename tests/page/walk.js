// Walks through the page in Chromium. With SCREENSHOTS set to a folder, it saves each screen there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const { url, tokens, markup: MARKUP } = JSON.parse(process.argv[2]);

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
const faults = [];

async function open(options) {
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.type() === "error" && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  return page;
}

async function post(path, body, token = tokens.run) {
  const reply = await fetch(`${url}/v1/${path}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  assert.ok(reply.ok);
  return reply.json();
}

const start = (task, more = {}) => post("runs?wait=120", { task, ...more });

/** Waits for each text, and checks that the screen fits and that no text became markup. */
async function sees(page, name, ...texts) {
  for (const text of texts) await page.getByText(text).filter({ visible: true }).first().waitFor();
  assert.equal(await page.locator("main img, main script").count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

const armed = (page) => page.locator("button.primary[aria-disabled=false]").waitFor();

// The link signs in, and the inbox fills without a reload.
const desk = await open({ viewport: { width: 1180, height: 640 }, deviceScaleFactor: 1.5 });
await desk.goto(`${url}/#token=${tokens.approve}`);
await sees(desk, "empty", "Nothing waits for you");
assert.ok(!desk.url().includes("pdk_"));
const edited = await start("Allow returns for 60 days, and refund shipping on damaged items");
const refused = await start("My espresso machine arrived broken. Can I have $199 back?");
await start("Tell the shop about the refund");
await desk.getByText("3 waiting").waitFor();
await armed(desk);
await sees(desk, "inbox", "within 60 days", "Why you are asked");

// By keyboard: yes to the diff, and no to the refund.
for (const key of ["a", "Control+Enter"]) await desk.keyboard.press(key);
await sees(desk, "approved", "Approved by token first-approver");
await desk.keyboard.press("j");
await armed(desk);
await sees(desk, "arguments", "A refund over $50 needs a person", "199");
await desk.keyboard.press("d");
await desk.keyboard.type(`Ask for a photo ${MARKUP}`);
await desk.keyboard.press("Control+Enter");
await sees(desk, "denied", "Denied by token first-approver", MARKUP);

// On a phone, with a typed token. The desk hears of it.
const phone = await open({ viewport: { width: 375, height: 740 }, hasTouch: true, colorScheme: "dark" });
await phone.goto(url);
await phone.getByLabel("Token").fill(tokens.approve);
await phone.getByRole("button", { name: "Sign in" }).tap();
await sees(phone, "phone-inbox", "1 waiting");
await phone.getByRole("link", { name: /POST/ }).tap();
await armed(phone);
await sees(phone, "phone-request", "This run has read private data", '"amount": 20');
await phone.getByRole("button", { name: "Approve" }).tap();
await desk.getByText("0 waiting").waitFor();

// Runs.
await desk.goto(`${url}/#/runs/${refused.run_id}`);
await sees(desk, "run", "Step 3", MARKUP);
await desk.getByRole("button", { name: "Exact prompt" }).last().click();
await desk.getByRole("dialog").getByText("Ask for a photo").waitFor();
await sees(desk, "prompt", "The request of step 3");
await desk.keyboard.press("Escape");
await desk.setViewportSize({ width: 1180, height: 1180 });
await desk.goto(`${url}/#/runs/${edited.run_id}`);
await sees(desk, "touched", "Step 3", "Wrote");
const tree = await start("Look up order A1001", { workflow: "two" });
await desk.goto(`${url}/#/runs/${tree.run_id}`);
await sees(desk, "tree", "stage find", "stage check");
await start(MARKUP);
await desk.getByRole("navigation").getByRole("link", { name: "Runs" }).click();
await sees(desk, "runs", "Allow returns", MARKUP);

await desk.getByRole("link", { name: "Plugins" }).click();
await sees(desk, "plugins", "orders", "secret/");
await desk.getByRole("link", { name: "Overview" }).click();
await sees(desk, "overview", "100%");
for (const screen of ["runs", `runs/${edited.run_id}`, "plugins", "overview"]) {
  await phone.goto(`${url}/#/${screen}`);
  await phone.locator("main:not([aria-busy]) .screen").waitFor();
  await sees(phone, `phone-${screen.slice(0, 5).replace("/", "-one")}`);
}

// An ask leaves with its cancelled run, and comes back when that is resumed.
await desk.getByRole("navigation").getByRole("link", { name: "Inbox" }).click();
const again = await start("My espresso machine arrived broken. Can I have $199 back?");
await desk.getByText("1 waiting").waitFor();
await post(`runs/${again.run_id}/cancel`, {});
await desk.getByText("0 waiting").waitFor();
await post(`runs/${again.run_id}/resume`, {});
await armed(desk);
await desk.getByText("1 waiting").waitFor();
await post(`runs/${again.run_id}/cancel`, {});
await desk.getByText("0 waiting").waitFor();

// Someone else answers before the `d`, or in the middle of the reason. No typing answers the next ask.
for (const early of [true, false]) {
  const first = await start("My espresso machine arrived broken. Can I have $199 back?");
  const second = await start("Mine arrived broken too");
  await desk.getByText("2 waiting").waitFor();
  await desk.goto(`${url}/#/inbox/${first.approvals[0]}`);
  await armed(desk);
  if (!early) await desk.keyboard.type("dno, ");
  await post(`approvals/${first.approvals[0]}/deny`, {}, tokens.approve);
  await desk.getByText("1 waiting").waitFor();
  // Slowly, so that the next ask's buttons are armed in time.
  await desk.keyboard.type(`${early ? "d" : ""}it is just a duplicate\n`, { delay: 150 });
  if (!early) {
    assert.equal(await desk.getByLabel("Reason for denying").inputValue(), "no, it is just a duplicate");
    await sees(desk, "overtaken", "Your reason was not sent", "Denied by");
  }
  await desk.goto(`${url}/#/inbox/${second.approvals[0]}`);
  await armed(desk);
  await desk.keyboard.press("Escape");
  await desk.keyboard.type("a\na a \nduplicate\n\n", { delay: 50 });
  await sees(desk, "typed", "To deny, press Ctrl+Enter");
  // This is refused unless the ask still waits.
  await post(`approvals/${second.approvals[0]}/deny`, {}, tokens.approve);
  await desk.getByText("0 waiting").waitFor();
}

// Each kind of change is drawn, also for an ask that the address names. Nothing in it hides.
const tidy = await start("Tidy up the notes");
await desk.goto(`${url}/#/inbox/${tidy.approvals[0]}`);
await sees(desk, "diff", MARKUP, "No newline at end of file", "Binary content, 3 bytes", "notes/new/");
assert.deepEqual(await desk.locator(".sheet .panel mark").allTextContents(), ["U+202E", "U+000A"]);
await post(`approvals/${tidy.approvals[0]}/deny`, {}, tokens.approve);
await phone.goto(`${url}/#/inbox/${tidy.approvals[0]}`);
await sees(phone, "phone-diff", "Denied by", "Binary content, 3 bytes");

// A review is sent back, and then taken in part.
const review = await start("Write two drafts", { review: "end" });
await desk.goto(`${url}/#/inbox/${review.approvals[0]}`);
await armed(desk);
await sees(desk, "review", "This run wants to change 2 files", "Discard");
await desk.getByLabel("Comment for the agent").fill("Are you sure?");
await desk.getByRole("button", { name: "Send back" }).click();
await sees(desk, "sent-back", "Sent back by");
await desk.locator(".badge", { hasText: "sent back" }).first().waitFor();
await desk.locator(`a[href="#/inbox/${review.run_id}-2"]`).click();
await armed(desk);
await desk.getByLabel("Take notes/draft-1.md").uncheck();
await desk.getByRole("button", { name: "Approve 1 of 2" }).click();
await sees(desk, "taken", "Approved in part by");
await fetch(`${url}/v1/runs/${review.run_id}?wait=120`, {
  headers: { Authorization: `Bearer ${tokens.run}` },
});

// A token that starts runs gets a form, and no inbox.
const starter = await open({});
await starter.goto(`${url}/#token=${tokens.run}`);
await starter.getByLabel("Task").fill("你好");
await starter.getByRole("button", { name: "Start run" }).click();
await sees(starter, "started", "Done.");
assert.equal(await starter.getByRole("link", { name: "Inbox" }).count(), 0);

assert.deepEqual(faults, []);
assert.equal(await desk.title(), "Paddock");
await browser.close();
