// A workspace with its own model and `paddock serve`. PADDOCK names the binary.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { call, startModel } from "./model.js";

export const MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>";

export const fromRepository = (path) => readFileSync(new URL(`../../${path}`, import.meta.url));
export const refund = call("refund_order", { order_id: "A1001", amount: 199 });
export const write = (path, content = "new\n") => call("write_file", { path, content });
export const probe = (...ops) => call("run", { ops });

/** A large refund asks, and so does a write. `more` replaces keys of the config, or adds them. */
export async function shop(test, more = {}, files = {}) {
  const [root, model] = [mkdtempSync(join(tmpdir(), "page-")), await startModel()];
  const reason = "A refund over $50 needs a person";
  const config = {
    project: "customer-service",
    loop: { surge_factor: 0 },
    rules: [{ action: "call", tool: "refund_order", when: "args.amount > 50", then: "ask", reason }],
    ...more,
    model: { base_url: `${model.url}/v1`, model_name: "shop-model", retries: 0, ...more.model },
    plugins: {
      calc: {},
      files: { write: ["notes"] },
      probe: { write: ["notes"], http: [`* ${model.url}/**`] },
      ...more.plugins,
    },
  };
  const servers = [];

  const paddock = {
    model,
    config,
    url: "",
    tokens: { run: "", approve: "" },
    has: (path) => existsSync(join(root, path)),
    read: (path) => readFileSync(join(root, path), "utf8"),
    write(path, content) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    },
    /** JSON is YAML too. */
    configure: (changes = {}) => paddock.write("paddock.yaml", JSON.stringify({ ...config, ...changes })),

    launch: (...args) => spawn(process.env.PADDOCK, args, { cwd: root, stdio: "ignore" }),
    /** What a command prints, whatever its exit status. */
    command: (...args) =>
      new Promise((resolve) => {
        execFile(process.env.PADDOCK, args, { cwd: root }, (_, stdout) => resolve(stdout.trim())).stdin.end();
      }),

    /** Starts a further server, and gives its URL and a way to kill it. */
    async serve(address = "127.0.0.1:0", ...flags) {
      const args = ["serve", "--json", "--listen", address, ...flags];
      const child = spawn(process.env.PADDOCK, args, { cwd: root, stdio: ["ignore", "pipe", "inherit"] });
      const ended = once(child, "exit");
      const [greeting] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
      const server = { ...JSON.parse(greeting), kill: () => child.kill("SIGKILL") && ended };
      servers.push(server);
      return server;
    },
    stop: () => Promise.all(servers.splice(0).map((server) => server.kill())),
    restart: (...flags) => paddock.stop().then(() => paddock.serve(new URL(paddock.url).host, ...flags)),

    async request(method, route, body, token) {
      const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
      const reply = await fetch(`${paddock.url}/v1/${route}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      const text = await reply.text();
      assert.ok(reply.ok, text);
      return text && JSON.parse(text);
    },
    get: (route) => paddock.request("GET", route, undefined, paddock.tokens.approve),
    post: (route, body = {}) => paddock.request("POST", route, body, paddock.tokens.approve),

    /** Starts a run in which the model gives `replies`. */
    begin(task, replies = [], options = {}, wait = 0) {
      model.scripts.set(JSON.stringify(task).slice(1, -1), replies);
      return paddock.request("POST", `runs?wait=${wait}`, { task, ...options }, paddock.tokens.run);
    },
    /** The same, until it has ended or waits for a person. */
    run: (task, replies, options) => paddock.begin(task, replies, options, 120),
  };

  test.after(async () => {
    await paddock.stop();
    model.stop();
    rmSync(root, { recursive: true });
  });
  const all = {
    "plugins/orders.wasm": fromRepository("examples/support/plugins/orders.wasm"),
    "plugins/probe.wasm": fromRepository("tests/guests/built/probe.wasm"),
    "notes/a.md": "one\ntwo\n",
    ...files,
  };
  for (const [path, content] of Object.entries(all)) paddock.write(path, content);
  paddock.configure();
  const { url, tokens } = await paddock.serve();
  return Object.assign(paddock, { url, tokens });
}
