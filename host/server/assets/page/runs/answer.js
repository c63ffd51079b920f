// A run's answer: as it is written, and then whole.

import { path } from "../lib/api.js";
import { fill, h, slot } from "../lib/dom.js";
import { follow } from "../lib/live.js";
import { prose, section } from "../lib/parts.js";

/** @param {string} id */
export function answer(id) {
  const draft = h("div", { class: "card prose draft", dir: "auto", hidden: true });
  const whole = slot((/** @type {string | null} */ text) => text && h("div", "card", prose(text)));
  const node = section("Answer", draft, whole.node);
  const closed = new AbortController();
  const state = {
    written: "",
    final: /** @type {string | null} */ (null),
    isLive: false,
    isFollowing: false,
  };
  let frame = 0;

  function draw() {
    const text = state.isLive ? state.written : "";
    fill(draft, text);
    whole.show(state.final);
    draft.hidden = !text;
    node.hidden = !text && !state.final;
  }

  /** @param {string} data */
  function receive(data) {
    /** @type {{ type: string, text?: string }} */
    const { type, text } = JSON.parse(data);
    if (type === "text") state.written += text;
    else node.dispatchEvent(new Event("stale", { bubbles: true }));
    // What comes before a call is no answer, and the timeline shows it.
    if (["start", "withdrawn", "call"].includes(type)) state.written = "";
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  /** A stream that breaks is opened again at the next refresh. @param {string | null} final @param {boolean} isLive */
  async function show(final, isLive) {
    Object.assign(state, { final, isLive });
    draw();
    if (!isLive || state.isFollowing || document.hidden || closed.signal.aborted) return;
    state.isFollowing = true;
    await follow(path`runs/${id}/stream`, receive, closed.signal).catch(() => {});
    state.isFollowing = false;
  }

  draw();
  return { node, show, close: () => closed.abort() };
}
