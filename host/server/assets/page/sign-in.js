// Finds a token that the server knows: in the link, in the browser, or from the person.

import { explain, get, hasStatus } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { empty, note, words } from "./lib/parts.js";
import * as token from "./lib/token.js";

const RETRY_MS = 3000;
const UNKNOWN = "Paddock does not know this token. It may have been revoked.";

/** A token is kept only once the server has accepted it. @returns {Promise<{ me: Me, remark?: string }>} */
export async function signIn() {
  const linked = token.takeFromAddress();
  const guest = linked !== null && (await owner(linked));
  if (guest) {
    token.keep(linked, false);
    return { me: guest };
  }
  let problem = linked === null ? undefined : UNKNOWN;
  for (let kept = token.current(); kept !== null; kept = token.current()) {
    const me = await owner(kept);
    if (me && linked === null) return { me };
    if (me)
      return { me, remark: `That sign-in link no longer works. You are still signed in as ${me.name}.` };
    token.forget(kept);
    problem = UNKNOWN;
  }
  while (true) {
    const { typed, stays } = await ask(problem);
    const me = typed && (await owner(typed));
    if (me) {
      token.keep(typed, stays);
      return { me };
    }
    problem = typed ? UNKNOWN : "That is not a token. A token starts with pdk_.";
  }
}

/** Null if the server does not know `secret`. It waits for a server that does not answer.
 * @param {string} secret @returns {Promise<Me | null>} */
async function owner(secret) {
  while (/^\w+$/.test(secret)) {
    try {
      return await get("me", { headers: { Authorization: `Bearer ${secret}` } });
    } catch (error) {
      if (hasStatus(error, 401)) break;
      fill(
        document.body,
        h("main", "alone", empty("warning", "Cannot reach Paddock", words(explain(error)))),
      );
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  return null;
}

/** @param {string} [problem] @returns {Promise<{ typed: string | undefined, stays: boolean }>} */
function ask(problem) {
  const field = h("input", {
    type: "password",
    required: true,
    placeholder: "pdk_…",
    autocomplete: "current-password",
  });
  const stay = h("input", { type: "checkbox" });
  const form = h(
    "form",
    "card sign-in",
    h("img", { src: "assets/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", {}, "Sign in to Paddock"),
    problem && h("div", { role: "alert" }, note("bad", "warning", problem)),
    h("label", "field", "Token", field),
    h("label", "check", stay, "Stay signed in on this device"),
    h("button", "primary", "Sign in"),
    h("p", "muted", "To get one, run this on the server:"),
    h("code", "muted", "paddock tokens create NAME --role approve"),
  );
  document.title = "Sign in · Paddock";
  fill(document.body, h("main", "alone", form));
  field.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      // People paste the whole link, or a line with space around it.
      resolve({ typed: field.value.match(/pdk_\w+/)?.[0], stays: stay.checked });
    });
  });
}
