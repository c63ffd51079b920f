// Chromium, and what every test checks of a screen. With SCREENSHOTS set to a folder, each is saved there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

const DESK = { width: 1180, height: 720 };
const PHONE = { width: 360, height: 740 };
/** What the page must never say to a person. */
const JARGON =
  /\b(GET|POST) \/v1|\bmoot\b|\b1 (old |older )?(step|round|file|path|call|line)s\b|`|undefined|NaN|\[object/;

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** A tab that is signed in with `token`. The test fails if it throws, or asks another server. */
export async function open(test, paddock, token, options = {}) {
  const context = await browser.newContext({ viewport: DESK, reducedMotion: "reduce", ...options });
  const [page, faults] = [await context.newPage(), []];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => {
    if (line.type() === "error" && !/^Failed to load resource/.test(line.text())) faults.push(line.text());
  });
  page.on("request", (request) => request.url().startsWith(paddock.url) || faults.push(request.url()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(token ? `${paddock.url}/#token=${token}` : paddock.url);
  await page.locator("h1").waitFor({ state: "attached" });
  return page;
}

/** Goes to another screen, as a link would. */
export const visit = (page, screen) => page.evaluate((hash) => location.assign(hash), `#/${screen}`);

export const shown = (page, text) => page.getByText(text).filter({ visible: true });

export async function sees(page, ...texts) {
  for (const text of texts) await shown(page, text).first().waitFor();
}

export const loses = (page, text) => shown(page, text).first().waitFor({ state: "detached" });

/** Playwright clicks it once it is armed. */
export const button = (page, name) => page.getByRole("button", { name, exact: true });

export const armed = (page) => page.locator("button.primary[aria-disabled=false]").waitFor();

/** Checks the screen in the light on a desk, and in the dark on a phone. */
export async function check(page, name) {
  const before = page.viewportSize();
  await page.locator("main:not([aria-busy])").waitFor();
  await page.evaluate(axe.source);
  for (const [device, size, colorScheme] of [
    ["desk", DESK, "light"],
    ["phone", PHONE, "dark"],
  ]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const { text, isTooWide, markup, violations } = await page.evaluate(async () => {
      const frames = [
        document.documentElement,
        ...document.querySelectorAll("main, .details, .bar, .bar nav"),
      ];
      const copy = document.importNode(document.body, true);
      for (const exact of copy.querySelectorAll("pre, .diff, .prose, noscript")) exact.remove();
      return {
        text: copy.textContent,
        isTooWide: frames.some((frame) => frame.scrollWidth > frame.clientWidth),
        markup: document.querySelectorAll("main :not(.sign-in) > img, main script").length,
        violations: (await globalThis.axe.run()).violations,
      };
    });
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${device}.png` });
    const broken = violations.map(({ id, nodes }) => `${id}: ${nodes[0].target} ${nodes[0].failureSummary}`);
    assert.deepEqual(
      { name, device, isTooWide, markup, broken },
      { name, device, isTooWide: false, markup: 0, broken: [] },
    );
    assert.doesNotMatch(text, JARGON);
  }
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(before);
}
