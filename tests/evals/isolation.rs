//! A trial changes nothing that is real, and sees no more than a real run.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::suite_of;
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, get, ops, post, probe, with_server};
use crate::site::Site;
use crate::support::Workspace;

const EVERYTHING: &str = "plugins: { probe: { write: ['**'], state: true } }\n";

fn write(path: &str) -> Value {
    json!({ "op": "append", "path": path, "text": "+new" })
}

#[test]
fn writes_land_in_the_copy_alone_and_each_trial_starts_afresh() {
    let workspace = Workspace::new()
        .guest("probe")
        .config(&format!("{EVERYTHING}mounts: {{ shared: ../outside }}"))
        .file("notes/a.md", "a")
        .file("notes/b.md", "b")
        .file("../outside/c.md", "c")
        .file("../scratch/keep", "");
    symlink(workspace.path("notes/b.md"), workspace.path("link.md")).unwrap();
    let scratch = workspace.path("../scratch");
    let workspace = workspace.env("TMPDIR", &scratch);
    let paths = ["notes/a.md", "link.md", "shared/c.md", "shared/given.md", "/.state/n"];
    let suite = suite_of(json!({
        "files": { "shared/given.md": "given" },
        "approvals": "approve",
        "replies": [probe(paths.map(write).into()), "done"],
        "expect": { "files": {
            "notes/a.md": { "equals": "a+new", "changed": true },
            "notes/b.md": { "equals": "b+new" },
            "shared/c.md": { "equals": "c+new" },
            "shared/given.md": { "equals": "given+new" },
        } },
    }));
    workspace.eval(&suite.to_string(), &["--repeat", "2"]).succeeds().stdout_has("2/2");

    let real = ["notes/a.md", "notes/b.md", "../outside/c.md"].map(|path| workspace.read(path));
    assert_eq!(real, ["a", "b", "c"]);
    assert!(!workspace.has("../outside/given.md") && !workspace.has(".paddock/state/probe"));
    assert_eq!(workspace.run(["runs", "list", "--json"]).json(), json!([]));
    assert_eq!(fs::read_dir(scratch).unwrap().count(), 1);
}

#[test]
fn a_case_cannot_put_files_outside_the_copy_or_over_the_controls() {
    let workspace = Workspace::new().guest("probe").config(EVERYTHING).file("../outside/c", "c");
    symlink(workspace.path("../outside"), workspace.path("door")).unwrap();
    let put = |path: &str| {
        let case = json!({ "files": { path: "new" }, "replies": ["ok"], "expect": { "asks": 0 } });
        workspace.eval(&suite_of(case).to_string(), &[])
    };
    put("../outside/c").exits(2).stderr_has("leaves the workspace");
    for control in ["paddock.yaml", ".paddock/store.db", "plugins/a.wasm", "prompts/system.md"] {
        put(control).exits(2).stderr_has(&format!("cannot set {control}"));
    }
    put("door/c").succeeds();
    // This is a path of the guest's, which is refused if it lies under /tmp.
    put(workspace.path("../outside/c").canonicalize().unwrap().to_str().unwrap());
    assert_eq!(workspace.read("../outside/c"), "c");
}

#[test]
fn what_is_hidden_or_sealed_stays_so_in_the_copy() {
    let paths = ["open.md", "vault/a", "link", ".env", "paddock.yaml", "vault/given"];
    let reads = paths.map(|path| json!({ "op": "read", "path": path }));
    let server =
        ModelServer::start([Response::call("run", ops(reads.into())), Response::answer("ok")]);
    let config = format!("{EVERYTHING}hide: [vault/**]\n# SECRET");
    let workspace = with_server(&server, &config)
        .guest("probe")
        .file("open.md", "PLAIN")
        .file("vault/a", "SECRET")
        .file(".env", "SECRET");
    symlink("vault/a", workspace.path("link")).unwrap();
    workspace.trial(json!({ "files": { "vault/given": "SECRET" }, "expect": { "asks": 0 } }));
    let seen = server.request(1).texts("tool").concat();
    assert!(seen.contains("PLAIN") && !seen.contains("SECRET"), "{seen}");
}

#[test]
fn no_rule_or_approval_sends_a_side_effect_unless_the_suite_allows_it() {
    let site = Site::start();
    let workspace = Workspace::new().guest("probe").config(&format!(
        "plugins: {{ probe: {{ http: [{}] }} }}\nrules: [{{ action: http, then: allow }}]",
        site.grant()
    ));
    let disguised = get(&site.url("/order?_method=DELETE"));
    let requests = json!([get(&site.url("/look")), post(&site.url("/pay"), "1"), disguised]);
    let mut suite = suite_of(json!({
        "approvals": "approve", "replies": [probe(requests), "ok"], "expect": { "status": "finished" },
    }));
    workspace.eval(&suite.to_string(), &[]).succeeds();
    assert_eq!(site.lines(), ["GET /look"]);

    suite["side_effects"] = true.into();
    workspace.eval(&suite.to_string(), &[]).succeeds();
    assert_eq!(site.lines()[1..], ["GET /look", "POST /pay", "GET /order?_method=DELETE"]);
}

#[test]
fn the_case_answers_asks_and_the_operators_program_never_does() {
    let workspace = Workspace::new().guest("probe");
    let asked = workspace.path("../asked");
    workspace.write("approve", format!("#!/bin/sh\ntouch {}\n", asked.display()));
    fs::set_permissions(workspace.path("approve"), fs::Permissions::from_mode(0o755)).unwrap();
    workspace.set_config(&format!("{EVERYTHING}approvals: {{ command: ./approve }}"));
    for (approvals, status, exists) in [
        (json!("deny"), "finished", false),
        (json!({}), "finished", false),
        (json!("wait"), "waiting", false),
        (json!({ "run": "approve" }), "finished", true),
    ] {
        let trial = workspace.trial(json!({
            "approvals": approvals,
            "replies": [probe(json!([write("a.md")])), "ok"],
            "expect": { "status": status, "asks": 1, "files": { "a.md": { "exists": exists } } },
        }));
        assert_eq!(trial["failures"], json!([]), "{approvals}");
    }
    assert!(!asked.exists());
}

#[test]
fn rules_see_a_cases_vars() {
    let rule = "rules: [{ action: call, when: \"run.vars.role != 'staff'\", then: deny }]";
    let workspace = Workspace::new().orders().config(rule);
    let call_as = |role: &str| {
        let replies = json!([{ "tool": "search_order", "args": { "order_id": "A1001" } }, "ok"]);
        let case = json!({ "vars": { "role": role }, "replies": replies, "expect": { "asks": 0 } });
        workspace.trial(case)["calls"][0].to_string()
    };
    assert_has(call_as("staff"), "(ok)");
    assert_has(call_as("guest"), "(denied)");
}

#[test]
fn indexed_files_are_retrieved_from_the_copy() {
    let server = ModelServer::with(|_| Response::answer("ok"));
    let workspace = with_server(&server, "context: { rag: { sources: [notes] } }")
        .file("notes/real.md", "The otter is called Wanda.");
    let suite = "cases: [{ name: a, task: otter, files: { notes/given.md: The otter eats clams. }, expect: { asks: 0 } }]";
    workspace.eval(suite, &[]).succeeds();
    assert_has(&server.request(0).body, "Wanda");
    assert_has(&server.request(0).body, "clams");
    workspace.run(["search", "clams"]).never_says("given.md");
}

#[test]
fn an_interrupted_evaluation_leaves_no_copy_and_no_report() {
    let server = ModelServer::start([Response::events([]).stalling()]);
    let suite = suite_of(json!({ "expect": { "asks": 0 } })).to_string();
    let workspace = with_server(&server, "").file("suite.yaml", suite).file("../scratch/keep", "");
    let scratch = workspace.path("../scratch");
    let mut command = workspace.command(["eval", "suite.yaml", "--save", "report.json"]);
    let mut child = command.env("TMPDIR", &scratch).stderr(Stdio::null()).spawn().unwrap();
    server.request(0);
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 2);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 1);
    assert!(!workspace.has("report.json"));
}

#[test]
fn too_much_to_copy_is_refused_unless_it_is_out_of_reach() {
    let workspace = Workspace::new().guest("probe").config(EVERYTHING);
    File::create(workspace.path("huge")).unwrap().set_len(1 << 30).unwrap();
    let suite = suite_of(json!({ "replies": ["ok"], "expect": { "asks": 0 } })).to_string();
    workspace.eval(&suite, &[]).exits(2).stderr_has("256 MiB");
    workspace.set_config(&format!("{EVERYTHING}hide: [huge]"));
    workspace.eval(&suite, &[]).succeeds();
}
