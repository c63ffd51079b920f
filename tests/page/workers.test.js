// The page on one server while another does the work. STORE names the PostgreSQL that they share.

import assert from "node:assert/strict";
import test from "node:test";
import { button, open, sees, visit } from "./browser.js";
import { latch } from "./model.js";
import { shop, write } from "./paddock.js";

test("any worker shows, answers and streams the runs of another", async (t) => {
  assert.ok(process.env.STORE);
  const paddock = await shop(t, { store: process.env.STORE, serve: { max_runs: 0 } });
  paddock.write("worker.yaml", JSON.stringify({ ...paddock.config, serve: {} }));
  await paddock.serve("127.0.0.1:0", "--config", "worker.yaml");
  const [page, rest] = [await open(t, paddock, paddock.tokens.approve), latch()];

  await paddock.begin("Write the Émile note", [
    write("notes/b.md"),
    { text: ["Written, ", rest, "as asked."] },
  ]);
  await page.getByLabel("How long the approval holds").selectOption("always");
  await button(page, "Approve").click();
  await sees(page, "The run is going on");
  await page.getByRole("link", { name: "See the run" }).click();
  await sees(page, "Written,", "under way");
  await visit(page, "overview");
  await page.getByRole("link", { name: "Running 1" }).click();
  await page.getByLabel("Search").fill("THE Émile");
  rest.open();
  await page.getByLabel("Status", { exact: true }).selectOption("finished");
  await page.getByRole("link", { name: "Write the" }).click();
  await sees(page, "Written, as asked.");
  assert.equal(paddock.read("notes/b.md"), "new\n");

  await visit(page, "remembered");
  await button(page, "Revoke").click();
  await sees(page, "This answer no longer holds");
  assert.equal((await paddock.run("Write again", [write("notes/c.md")])).status, "waiting");
  await page.locator(".counter", { hasText: "1" }).waitFor();
});
