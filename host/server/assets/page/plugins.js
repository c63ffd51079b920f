// Each plugin: which code it is, what it wants, what it has, and what it was refused.

import { all } from "./lib/api.js";
import { h, listing, slot } from "./lib/dom.js";
import { badge, empty, facts, heading, remark, runLink, subsection, when, words } from "./lib/parts.js";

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
function card(plugin) {
  const { name, status, version, description, sha256, mcp, tools, offered, wants, problems, refusals } =
    plugin;
  const granted = (/** @type {string} */ key) =>
    plugin.grants.flatMap((grant) =>
      grant.startsWith(`${key} `) ? h("p", {}, h("code", {}, grant.slice(key.length + 1))) : [],
    );
  const [callable, programs] = [granted("calls"), granted("exec")];
  const grants = plugin.grants.filter((grant) => !/^(calls|exec|isolation) /.test(grant));
  const list = (/** @type {Node[]} */ items, /** @type {string} */ none) =>
    items.length > 0 ? h("ul", "entries", items) : h("p", "muted", none);
  const wanted = wants.map((it) =>
    h("li", {}, badge(it.granted ? "granted" : "not granted"), h("code", {}, it.want)),
  );
  return h(
    "article",
    "card plugin",
    h("header", {}, h("h2", {}, name), badge(status), mcp && badge("MCP server"), h("bdi", "muted", version)),
    description && h("p", { class: "prose", dir: "auto" }, description),
    sha256 && h("code", "muted", `sha256:${sha256}`),
    facts("facts", [
      ["Where it runs", place(plugin)],
      ["Signed by", plugin.signer],
      ["May call the tools", callable.length > 0 && callable],
      ["May start the programs", programs.length > 0 && programs],
    ]),
    problems.map((problem) => remark("bad", problem)),
    h(
      "div",
      "columns",
      subsection(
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
      subsection("Wants", list(wanted, "It asks for nothing.")),
      subsection(
        "Grants",
        list(
          grants.map((grant) => h("li", {}, h("code", {}, grant))),
          "No files, no network.",
        ),
      ),
    ),
    refusals.length > 0 &&
      subsection(
        "Recent refusals",
        h(
          "ul",
          "refusals",
          refusals.map((it) => refusal(name, it)),
        ),
      ),
  );
}

/** @param {PluginLine} plugin */
function place({ mcp, isolation }) {
  if (mcp?.origin) return ["Remotely, at ", h("code", {}, mcp.origin)];
  if (mcp) return ["Here, as the confined program ", h("code", {}, mcp.program)];
  return isolation && (isolation === "process" ? "In a confined process of its own" : "In Paddock's process");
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
      words(reason),
      missing_grant && [`. To allow it, add under plugins.${plugin}: `, h("code", {}, missing_grant)],
    ),
  );
}
