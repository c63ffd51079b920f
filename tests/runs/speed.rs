//! Parallel calls, retries and the result cache. Nothing here is timed.

use std::sync::Barrier;

use serde_json::{Value, json};

use super::{get, ops, post, probe, with_script};
use crate::site::Site;
use crate::support::Workspace;

fn granted(site: &Site) -> String {
    format!(
        "plugins: {{ probe: {{ http: [{}] }}, fetch: {{ http: [{0}] }} }}\nrules: [{{ action: http, then: allow }}]",
        site.grant()
    )
}

fn fetch(url: String) -> Value {
    json!({ "tool": "fetch_url", "args": { "url": url } })
}

#[test]
fn read_only_calls_of_one_step_run_together() {
    // No reply comes until all three requests are open.
    let meeting = Barrier::new(3);
    let site = Site::with(move |visit, _| {
        meeting.wait();
        Some((200, visit.line.clone()))
    });
    let calls = ["/a", "/b", "/c"].map(|path| fetch(site.url(path)));
    let workspace =
        with_script(json!([{ "calls": calls }, "Done."]), &granted(&site)).guest("probe");
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok"; 3]);
    assert_eq!(workspace.observations(), ["GET /a", "GET /b", "GET /c"]);
}

#[test]
fn calls_with_effects_keep_their_order() {
    let site = Site::start();
    let after = |ms: u32, op: Value| probe(json!([{ "op": "sleep", "ms": ms }, op]));
    let calls = [
        after(300, post(&site.url("/1"), "")),
        fetch(site.url("/2")),
        after(100, post(&site.url("/3"), "")),
        after(0, post(&site.url("/4"), "")),
    ];
    with_script(json!([{ "calls": calls }, "Done."]), &granted(&site))
        .guest("probe")
        .task("Go.")
        .succeeds();
    assert_eq!(site.lines(), ["POST /1", "GET /2", "POST /3", "POST /4"]);
}

#[test]
fn only_a_read_only_call_is_retried_and_only_after_a_passing_fault() {
    let tries = |tool: &str, faults: &'static [u16]| {
        let site = Site::with(move |_, earlier| {
            Some((faults.get(earlier).copied().unwrap_or(200), "page".into()))
        });
        let workspace = Workspace::new().config(&granted(&site)).guest("probe");
        let failing = ops(json!([get(&site.url("/")), { "op": "fail" }]));
        let args = if tool == "run" { failing } else { json!({ "url": site.url("/") }) };
        (workspace.call_tool(tool, args).statuses().remove(0), site.visits().len())
    };
    assert_eq!(tries("fetch_url", &[503]), ("ok".into(), 2));
    assert_eq!(tries("fetch_url", &[503, 429, 502, 503]), ("error".into(), 3));
    assert_eq!(tries("fetch_url", &[404]), ("error".into(), 1));
    assert_eq!(tries("run", &[503]), ("error".into(), 1));
}

fn caching() -> Workspace {
    let config = "plugins: { probe: { read: [notes] } }\ntools: [{ name: run_read_only, cache_seconds: 600 }]\n";
    Workspace::new().config(config).guest("probe").file("notes/a.md", "one")
}

/// The result ends in a random number, so two are equal only if the second came from the cache.
fn look(workspace: &Workspace, tool: &str) -> Value {
    let list = json!([{ "op": "read", "path": "notes/a.md" }, { "op": "read", "path": "notes/sub/b.md" }, { "op": "list", "path": "notes" }, { "op": "random" }]);
    workspace.call_tool(tool, ops(list)).succeeds().json()["final_answer"].clone()
}

#[test]
fn the_cache_is_opt_in_and_a_hit_keeps_its_marks() {
    let workspace = caching();
    assert_ne!(look(&workspace, "run"), look(&workspace, "run"));
    assert_eq!(look(&workspace, "run_read_only"), look(&workspace, "run_read_only"));
    let shown = workspace.shown();
    assert_eq!(
        (&shown["calls"][0]["cached"], &shown["marks"]["private"]),
        (&json!(true), &json!("read notes/a.md"))
    );
    assert!(shown["marks"]["untrusted"].is_string());
}

#[test]
fn the_cache_never_serves_a_result_whose_files_plugin_or_policy_changed() {
    let changes: [&dyn Fn(&Workspace); 5] = [
        &|it| it.write("notes/a.md", "two"),
        &|it| it.write("notes/sub/b.md", "now it exists"),
        &|it| it.write("notes/c.md", "a new name in the listing"),
        &|it| it.write("paddock.yaml", it.read("paddock.yaml") + "public: [notes]"),
        &|it| {
            // An empty custom section changes the digest and nothing else.
            it.write(
                "plugins/probe.wasm",
                [crate::support::guest("probe"), vec![0, 2, 1, b'x']].concat(),
            );
            it.run(["plugin", "accept", "probe"]).succeeds();
        },
    ];
    let workspace = caching();
    let mut before = look(&workspace, "run_read_only");
    for (number, change) in changes.iter().enumerate() {
        change(&workspace);
        let after = look(&workspace, "run_read_only");
        assert_ne!(after, before, "change {number}");
        before = after;
    }
}
