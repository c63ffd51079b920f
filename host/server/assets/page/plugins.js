// Each plugin: which code it is, what it wants, what it has, and what it was refused.

import { all } from "./lib/api.js";
import { h, listing, slot } from "./lib/dom.js";
import { badge, empty, heading, note, runLink, section, when } from "./lib/parts.js";

/** @returns {View} */
export function plugins() {
  const cards = h("div", "stack roomy");
  const show = listing(cards, card);
  const none = slot(
    (/** @type {boolean} */ vacant) =>
      vacant &&
      empty(
        "plugins",
        "No plugins",
        "Drop a .wasm file into plugins/, or run ",
        h("code", {}, "paddock plugin add"),
        ".",
      ),
  );
  async function refresh() {
    /** @type {[PluginLine[], Tool[]]} */
    const [found, tools] = await Promise.all([all("plugins"), all("tools")]);
    show(
      found.map((plugin) => ({ ...plugin, offered: tools.filter((tool) => tool.plugin === plugin.name) })),
    );
    none.show(found.length === 0);
  }
  return { node: h("div", "screen", heading("Plugins"), cards, none.node), refresh };
}

/** @param {PluginLine & { offered: Tool[] }} plugin */
function card({
  name,
  status,
  version,
  description,
  sha256,
  tools,
  offered,
  wants,
  grants,
  problems,
  refusals,
}) {
  const list = (/** @type {Node[]} */ items, /** @type {string} */ none) =>
    items.length > 0 ? h("ul", "entries", items) : h("p", "muted", none);
  const wanted = wants.map((it) =>
    h("li", {}, badge(it.granted ? "granted" : "not granted"), h("code", {}, it.want)),
  );
  return h(
    "article",
    "card plugin",
    h("header", {}, h("h2", {}, name), badge(status), h("bdi", "muted", version)),
    description && h("p", { class: "prose", dir: "auto" }, description),
    sha256 && h("code", "muted", `sha256:${sha256}`),
    problems.map((problem) => note("bad", "warning", problem)),
    h(
      "div",
      "columns",
      section(
        "Tools",
        list(
          tools.map((it) =>
            tool(
              it,
              offered.find((other) => other.name === it),
            ),
          ),
          "None.",
        ),
      ),
      section("Wants", list(wanted, "It asks for nothing.")),
      section(
        "Grants",
        list(
          grants.map((grant) => h("li", {}, h("code", {}, grant))),
          "No files, no network.",
        ),
      ),
    ),
    refusals.length > 0 &&
      section(
        "Recent refusals",
        h(
          "ul",
          "refusals",
          refusals.map((it) => refusal(name, it)),
        ),
      ),
  );
}

/** @param {string} name @param {Tool | undefined} offered */
function tool(name, offered) {
  const traits = offered
    ? [offered.read_only && "read-only", offered.requires_human_approval && "asks first"]
    : ["not offered"];
  return h(
    "li",
    { title: offered?.description },
    h("code", {}, name),
    traits.map((word) => word && badge(word)),
  );
}

/** @param {string} plugin @param {Refusal} refusal */
function refusal(plugin, { tool, tried, reason, missing_grant, run_id, at }) {
  return h(
    "li",
    {},
    h("code", "refused", tried),
    h("span", "muted", tool, " · ", runLink(run_id, when(at))),
    h(
      "p",
      "muted",
      reason,
      missing_grant && [`. To allow it, add under plugins.${plugin}: `, h("code", {}, missing_grant)],
    ),
  );
}
