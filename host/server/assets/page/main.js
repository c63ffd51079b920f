// Shows the screen that the address names, and keeps it up to date.

import { inbox } from "./inbox/inbox.js";
import { inboxModel } from "./inbox/model.js";
import * as address from "./lib/address.js";
import { ApiError, get, session } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { coalesced, watch } from "./lib/live.js";
import { empty, heading, tick } from "./lib/parts.js";
import * as token from "./lib/token.js";
import { overview } from "./overview.js";
import { plugins } from "./plugins.js";
import { remembered } from "./remembered.js";
import { runList } from "./runs/list.js";
import { run } from "./runs/run.js";
import { shell } from "./shell.js";
import { signIn } from "./sign-in.js";

const RETRY_MS = 3000;
/** The config and the skills are files, of which the stream of changes says nothing. */
const FILES_MS = 3000;
const TICK_MS = 20_000;

addEventListener("hashchange", () => token.inAddress() !== null && location.reload());
const { me, remark } = await signIn();
const frame = shell(me, remark);
const waiting = inboxModel(me);
/** @type {{ view: View, refresh(): void } | undefined} */
let screen;

const count = coalesced(async () => {
  const tally = me.role !== "run" && (await waiting.count().catch(() => null));
  if (tally) frame.count(tally);
});
const lookAtFiles = coalesced(async () => {
  /** @type {ServerStatus | null} */
  const status = await get("status").catch(() => null);
  const hasChanged = status && frame.showStatus(status);
  if (me.role !== "run") await waiting.refreshPromotions().catch(() => {});
  if (hasChanged) screen?.refresh();
  count();
});

navigate();
lookAtFiles();
waiting.addEventListener("change", count);
addEventListener("hashchange", () => token.inAddress() === null && navigate());
addEventListener("stale", changed);
addEventListener("keydown", (event) => {
  const typing =
    event.target instanceof Element &&
    event.target.matches("input:not([type=checkbox]), textarea, select:not(.decision *)");
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  if (!typing && !chord && screen?.view.press?.(event.key)) event.preventDefault();
});
session.addEventListener("refused", () => location.reload());
setInterval(tick, TICK_MS);
setInterval(() => document.hidden || lookAtFiles(), FILES_MS);
watch(me, { changed, connected: frame.connected });

function changed() {
  screen?.refresh();
  count();
}

function navigate() {
  const place = address.current();
  if (place.path.length === 0) place.path.push(me.role === "run" ? "runs" : "inbox");
  if (screen?.view.follow?.(place)) return screen.refresh();
  screen?.view.close?.();
  const view = viewOf(place);
  const refresh = coalesced(async () => {
    if (screen?.view !== view) return;
    const problem = await view.refresh().then(
      () => null,
      (/** @type {unknown} */ error) => error,
    );
    if (screen.view !== view) return;
    frame.report(problem);
    if (problem instanceof ApiError && problem.passing) setTimeout(refresh, RETRY_MS);
  });
  screen = { view, refresh };
  frame.show(place.path[0] ?? "", view.node);
  view.follow?.(place);
  refresh();
}

/** @param {Address} place @returns {View} */
function viewOf({ path: [name, id] }) {
  if (name === "runs") return id ? run(me, id) : runList(me);
  if (me.role !== "run") {
    if (name === "inbox") return inbox(me, waiting);
    if (name === "remembered") return remembered(me);
    if (name === "plugins") return plugins();
    if (name === "overview") return overview();
  }
  const advice = empty("info", "There is no such page", h("a", { href: "#/" }, "Go to the start"));
  return { node: h("div", "screen", heading("Not found"), advice), refresh: async () => {} };
}
