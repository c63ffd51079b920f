// Signs in, shows the screen that the address names, and keeps it up to date.

import { inbox } from "./inbox/inbox.js";
import { ApiError, explain, get, session } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { coalesced, watch } from "./lib/live.js";
import { empty, tick } from "./lib/parts.js";
import * as token from "./lib/token.js";
import { overview } from "./overview.js";
import { plugins } from "./plugins.js";
import { runList } from "./runs/list.js";
import { run } from "./runs/run.js";
import { shell } from "./shell.js";
import { signIn } from "./sign-in.js";

const RETRY_MS = 3000;
const TICK_MS = 20_000;

token.takeFromAddress();
addEventListener("hashchange", () => token.takeFromAddress() && location.reload());
await enter();

async function enter() {
  if (!token.current()) return signIn(enter);
  try {
    open(await get("me"));
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) {
      token.forget();
      return signIn(enter, "Paddock does not know this token. It may have been revoked.");
    }
    fill(document.body, h("main", "alone", empty("warning", "Cannot reach Paddock", explain(error))));
    setTimeout(enter, RETRY_MS);
  }
}

/** @param {Me} me */
function open(me) {
  const frame = shell(me);
  /** @type {{ view: View, refresh(): void }} */
  let screen;

  const navigate = () => {
    const path = address(me);
    if (screen?.view.follow?.(path)) return;
    const view = viewOf(path, me, frame.count);
    const refresh = coalesced(async () => {
      const problem = await view.refresh().then(
        () => null,
        (/** @type {unknown} */ error) => error,
      );
      if (screen.view !== view) return;
      frame.report(problem);
      if (problem instanceof ApiError && problem.passing) setTimeout(refresh, RETRY_MS);
    });
    screen = { view, refresh };
    frame.show(path[0] ?? "", view.node);
    refresh();
  };
  const count = coalesced(async () => {
    if (me.role === "run" || address(me)[0] === "inbox") return;
    /** @type {Page<Approval> | null} */
    const page = await get("approvals?limit=20").catch(() => null);
    if (page) frame.count(page.items.length, Boolean(page.next_cursor));
  });
  const changed = () => {
    screen.refresh();
    count();
  };

  navigate();
  addEventListener("hashchange", navigate);
  addEventListener("stale", changed);
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    if (!typing && !chord && screen.view.press?.(event.key)) event.preventDefault();
  });
  session.addEventListener("refused", () => location.reload());
  setInterval(tick, TICK_MS);
  watch(me, { changed, connected: frame.connected });
}

/** The parts of the address, such as `["runs", ID]`. @param {Me} me */
function address(me) {
  const parts = location.hash.split("/").slice(1).filter(Boolean);
  return parts.length > 0 ? parts : [me.role === "run" ? "runs" : "inbox"];
}

/**
 * @param {string[]} path
 * @param {Me} me
 * @param {(waiting: number) => void} count
 * @returns {View}
 */
function viewOf([name, id], me, count) {
  if (name === "inbox") return inbox(me, id, count);
  if (name === "runs") return id ? run(me, id) : runList(me);
  if (name === "plugins") return plugins();
  if (name === "overview") return overview();
  const node = empty("info", "There is no such page", h("a", { href: "#/" }, "Go to the start"));
  return { node, refresh: async () => {} };
}
