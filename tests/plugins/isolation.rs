//! Where plugins run, and what they may keep.

use std::{fs, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, apply_filter};
use serde_json::json;

use crate::runs::ops;
use crate::service::eventually;
use crate::support::{Outcome, Workspace};

/// The workers that the process `pid` has started.
fn workers_of(pid: u32) -> Vec<String> {
    let statuses = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|it| fs::read_to_string(it.ok()?.path().join("status")).ok());
    statuses
        .filter(|it| it.contains(&format!("PPid:\t{pid}\n")) && it.contains("paddock-plugin"))
        .collect()
}

/// Runs the binary as on a kernel that has no Landlock.
fn without_landlock(workspace: &Workspace, args: &[&str]) -> Outcome {
    let mut command = workspace.command(args);
    let rules = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let (unknown, architecture) =
        (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH);
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, unknown, architecture.try_into().unwrap());
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    // A filter holds for its thread, and for what that starts.
    let run = move || apply_filter(&filter).map(|()| command.output().unwrap());
    thread::spawn(run).join().unwrap().unwrap().into()
}

#[test]
fn a_strangers_plugin_spins_in_a_confined_worker_that_ends_with_the_host() {
    let workspace = Workspace::new().guest("probe").config("");
    workspace.tools();
    let spin = ops(json!([{ "op": "spin" }])).to_string();
    let mut host = workspace.command(["call", "run", &spin]).spawn().unwrap();
    // One runs the call, and the other is started ahead.
    let workers = eventually("two confined workers", || {
        Some(workers_of(host.id()))
            .filter(|all| all.iter().filter(|it| it.contains("Seccomp:\t2")).count() == 2)
    });
    host.kill().and_then(|()| host.wait()).unwrap();
    for status in workers {
        assert!(status.contains("CapEff:\t0000000000000000") && status.contains("NoNewPrivs:\t1"));
        let pid = status.lines().find_map(|line| line.strip_prefix("Pid:\t")).unwrap();
        let is_running = || {
            fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| !it.contains("zombie"))
        };
        eventually("the worker's end", || (!is_running()).then_some(()));
    }
}

#[test]
fn doctor_names_the_plugins_that_run_inline() {
    let config = "model: { provider: script, script: s.yaml }\nplugins: { calc: , greeter: { isolation: inline } }";
    let workspace =
        Workspace::new().guest("probe").guest("greeter").config(config).file("s.yaml", "[hi]");
    workspace.run(["doctor"]).succeeds().stdout_has("confined workers, but for `greeter`\n");
    workspace.call_tool("greet", json!({ "name": "Ann" })).succeeds();
}

#[test]
fn without_landlock_the_default_is_inline_and_says_so_and_process_is_refused() {
    let model = "model: { provider: script, script: s.yaml }\n";
    let workspace = Workspace::new().guest("greeter").config(model).file("s.yaml", "[hi]");
    let greet = ["call", "greet", r#"{"name": "Ann"}"#];
    without_landlock(&workspace, &greet).succeeds().stdout_has("Ann");
    without_landlock(&workspace, &["doctor"])
        .succeeds()
        .stdout_has("every plugin runs inside paddock");

    workspace.set_config(&format!("{model}plugins: {{ greeter: {{ isolation: process }} }}"));
    without_landlock(&workspace, &greet).exits(2).stderr_has("without Landlock");
    workspace.run(greet).succeeds();
}

#[test]
fn state_has_a_limit_over_all_calls_and_can_always_shrink() {
    let config =
        |mb| format!("plugins: {{ probe: {{ state: true, limits: {{ state_mb: {mb} }} }} }}");
    let workspace = Workspace::new().guest("probe").config(&config(2));
    let call = |op| workspace.call_tool("run", ops(json!([op])));
    let fill = |name: &str, n: u32| {
        call(json!({ "op": "write_bytes", "path": format!("/.state/{name}"), "n": n }))
    };
    fill("a", 1 << 20).succeeds();
    fill("b", 1 << 20).succeeds();
    fill("c", 0).exits(1).stdout_has("`limits.state_mb`");
    assert!(!workspace.has(".paddock/state/probe/c"));

    workspace.set_config(&config(1));
    fill("a", 500_000).succeeds();
    call(json!({ "op": "remove_file", "path": "/.state/b" })).succeeds();
    fill("c", 0).succeeds();
}

#[test]
fn keys_that_a_remote_server_would_ignore_are_refused() {
    for (key, words) in [
        ("isolation: process", "not for MCP servers"),
        ("limits: { requests: 1 }", "only the limits"),
    ] {
        let config =
            format!("plugins: {{ far: {{ mcp: {{ url: 'http://127.0.0.1:9/' }}, {key} }} }}");
        Workspace::new().config(&config).run(["tools"]).exits(2).stderr_has(words);
    }
}

#[test]
fn calls_that_wait_together_cannot_take_state_past_its_limit() {
    let config = "plugins: { probe: { state: true, write: [notes], limits: { state_mb: 1 } } }";
    let workspace = Workspace::new().guest("probe").config(config).file("notes/own.md", "");
    let waiting = ["a", "b"].map(|name| {
        let fill = json!({ "op": "write_bytes", "path": format!("/.state/{name}"), "n": 900_000 });
        let note = json!({ "op": "write", "path": format!("notes/{name}"), "text": "" });
        workspace.call_tool("run", ops(json!([fill, note]))).exits(3).json()
    });
    for (report, code) in waiting.iter().zip([0, 1]) {
        workspace
            .run(["approvals", "approve", report["approvals"][0].as_str().unwrap()])
            .succeeds();
        workspace.run(["resume", report["run_id"].as_str().unwrap()]).exits(code);
    }
    assert!(workspace.has(".paddock/state/probe/a") && !workspace.has(".paddock/state/probe/b"));
}
