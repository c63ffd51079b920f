// The list of runs, and the overview that adds it up.

import assert from "node:assert/strict";
import test from "node:test";
import { button, check, open, sees, visit } from "./browser.js";
import { latch } from "./model.js";
import { refund, shop } from "./paddock.js";

const rows = (page, count) =>
  page.waitForFunction((count) => document.querySelectorAll(".runs tbody tr").length === count, count);

test("the list keeps its place, and the overview's figures are the list's", async (t) => {
  const paddock = await shop(t, { context: { system_prompt: "prompt.md" } }, { "prompt.md": "Help." });
  const failed = await paddock.run("The 100% Wool Scarf", [{ status: 400 }]);
  for (let run = 1; run < 199; run++) {
    if (run < 23) paddock.write("prompt.md", `Help, version ${run}.`);
    await paddock.run(`Order ${run}`);
  }
  await paddock.command("call", "calculate", '{"expression": "1+1"}');
  await paddock.run("Refund me", [refund]);
  const page = await open(t, paddock, paddock.tokens.approve);

  await visit(page, "overview");
  await sees(page, "All time", "99.5%", "of 200 ended runs");
  assert.equal(await page.locator(".totals a").textContent(), "201");
  await page.getByText("Compare releases").click();
  await check(page, "overview");
  await page.getByLabel("Period").selectOption("Last 7 days");
  await page.getByRole("heading", { name: "Last 7 days" }).waitFor();
  for (const [name, task] of [
    ["Failed 1", "Wool Scarf"],
    ["Waiting 1", "Refund me"],
  ]) {
    await page.getByRole("link", { name }).click();
    await sees(page, task);
    await rows(page, 1);
    assert.equal(await page.getByLabel("Period").inputValue(), "7");
    await page.goBack();
  }

  await page.getByRole("link", { name: "Finished 199" }).click();
  await rows(page, 25);
  await check(page, "runs");
  await button(page, "Older").click();
  await page.getByRole("link", { name: "Order 160 " }).click();
  await page.getByRole("heading", { name: "Order 160" }).waitFor();
  await page.goBack();
  await page.reload();
  await page.getByRole("link", { name: "Order 161 " }).click();
  await page.locator(".back").click();
  await sees(page, "Order 162");
  assert.equal(await page.getByLabel("Status", { exact: true }).inputValue(), "finished");
  await button(page, "Newer").click();
  await sees(page, "Order 198");

  await page.getByLabel("Status", { exact: true }).selectOption("");
  for (const [text, count] of [
    ["0% wool", 1],
    ["order 19", 10],
    [failed.run_id.slice(0, 8), 1],
    ["_", 0],
  ]) {
    await page.getByLabel("Search").fill(text);
    await rows(page, count);
  }
  await check(page, "no-runs");

  await paddock.command("runs", "prune", "--older-than", "0s");
  await visit(page, "overview");
  await page.getByRole("link", { name: "Finished 0" }).waitFor();
});

test("a run whose process has died is interrupted", async (t) => {
  const paddock = await shop(t);
  const after = latch();
  paddock.model.scripts.set("Hang", () => {
    after.open();
    return [{ after: latch() }];
  });
  const running = paddock.launch("run", "Hang");
  await after;
  running.kill("SIGKILL");
  const page = await open(t, paddock, paddock.tokens.approve);
  await visit(page, "overview");
  await page.getByRole("link", { name: "Interrupted 1" }).click();
  await page.getByRole("link", { name: "Hang" }).click();
  await sees(page, "paddock resume", "no reply");
});
