// Learns when something has changed on the server.

import { send } from "./api.js";

const REST_MS = 750;
const POLL_MS = 2000;
const LONGEST_RETRY_MS = 10_000;
/** Three of the server's keep-alives. A phone that slept holds a connection that is long dead. */
const SILENCE_MS = 45_000;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Calls `changed` after each change, and `connected` when the line goes up or down. A `run` token
 * may not follow the stream of changes, so it polls. A hidden tab hangs up, because a browser keeps
 * only six connections to a server, and looks in now and then.
 * @param {Me} me
 * @param {{ changed(): void, connected(up: boolean): void }} listener
 */
export async function watch(me, { changed, connected }) {
  for (let failures = 0; ; ) {
    try {
      if (me.role === "run" || document.hidden) {
        changed();
        await (document.hidden ? untilShown() : pause(POLL_MS));
      } else {
        await follow("changes", () => {
          failures = 0;
          connected(true);
          changed();
        });
        await pause(REST_MS);
      }
    } catch {
      if (document.hidden) continue;
      connected(false);
      await pause(Math.min(500 * 2 ** failures++, LONGEST_RETRY_MS));
    }
  }
}

/**
 * Reads server-sent events until they end, the tab is hidden or `signal` fires. `EventSource`
 * cannot send a token.
 * @param {string} route
 * @param {(data: string) => void} receive
 * @param {AbortSignal} [signal]
 */
export async function follow(route, receive, signal) {
  const line = new AbortController();
  const hangUp = () => line.abort();
  document.addEventListener("visibilitychange", hangUp, { signal: line.signal });
  signal?.addEventListener("abort", hangUp, { signal: line.signal });
  let silence = setTimeout(hangUp, SILENCE_MS);
  try {
    const { body } = await send(route, { signal: line.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
      clearTimeout(silence);
      silence = setTimeout(hangUp, SILENCE_MS);
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      for (const text of lines) if (text.startsWith("data:")) receive(text.slice("data:".length));
    }
  } finally {
    clearTimeout(silence);
    hangUp();
  }
}

/** Waits for the tab to be shown, but no longer than its title's count may lag. */
function untilShown() {
  const signal = AbortSignal.timeout(15_000);
  return new Promise((resolve) => {
    document.addEventListener("visibilitychange", resolve, { signal });
    signal.addEventListener("abort", resolve);
  });
}

/**
 * A function that starts `work`, never twice at once. Calls that come meanwhile, or while it rests
 * afterwards, make it run once more.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  let wanted = false;
  let working = false;
  return async () => {
    wanted = true;
    if (working) return;
    working = true;
    while (wanted) {
      wanted = false;
      await work();
      await pause(REST_MS);
    }
    working = false;
  };
}
