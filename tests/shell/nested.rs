//! Calls that a tool makes.

use std::process::Stdio;
use std::sync::mpsc;

use serde_json::{Value, json};

use super::{ALLOW_WRITES, playing, shell};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, column, get, ops, post, with_script};
use crate::site::Site;
use crate::support::{Stub, Workspace};

/// The arguments that make the test plugin call each tool with its arguments.
fn calling(calls: &[(&str, Value)]) -> Value {
    let call =
        |(name, args): &(&str, Value)| json!({ "name": name, "arguments": args.to_string() });
    json!({ "calls": calls.iter().map(call).collect::<Vec<_>>() })
}

/// A command that has the probe POST to `path`.
fn posting(site: &Site, path: &str) -> String {
    format!("run '{}'", ops(json!([post(&site.url(path), "")])))
}

fn with_probe(site: &Site, commands: &[&str], config: &str) -> Workspace {
    let plugins = format!(
        "plugins: {{ files: {{ write: [notes] }}, shell: {{ calls: ['*'], read: [input] }}, probe: {{ http: [{}] }} }}\n",
        site.grant()
    );
    playing(commands, &(plugins + config)).guest("probe")
}

fn nested_statuses(workspace: &Workspace) -> Vec<String> {
    column(&workspace.shown()["host_calls"], "status")
}

#[test]
fn a_tool_is_a_command_that_takes_json_or_flags() {
    let workspace = Workspace::new().config("plugins: { calc: , shell: { calls: [calculate] } }");
    let script = r#"calculate '{"expression": "6*7"}'; calculate --expression 1+1 | cat; calculate --expression ')'"#;
    let told = workspace.bash(script);
    assert!(told.starts_with("42\n2\nstderr:\n") && told.ends_with("exit status 1"), "{told}");
    assert_eq!(nested_statuses(&workspace), ["ok", "ok", "error"]);
    assert_eq!(workspace.shown()["host_calls"][0]["caller"], 1);
    workspace
        .run(["runs", "show", "last"])
        .succeeds()
        .stdout_has("calculate {\"expression\":\"6*7\"}");
    workspace
        .run(["policy", "suggest", "last"])
        .succeeds()
        .stdout_has("calls:\n      - \"calculate\"");
}

#[test]
fn a_loop_over_200_calls_is_one_step_and_only_the_total_enters_the_context() {
    let script =
        "t=0; for i in $(seq 200); do t=$((t + $(calculate --expression \"$i*3\"))); done; echo $t";
    let server = ModelServer::start([
        Response::call("run_shell", json!({ "command": script })),
        Response::answer("Done."),
    ]);
    let config = "plugins: { calc: , shell: { calls: [calculate] } }";
    let workspace = crate::runs::with_server(&server, config);
    workspace.task("Add them up.").succeeds();
    let last = server.requests()[1].body.to_string();
    assert!(last.contains("60300") && !last.contains("597"), "{last}");
    assert_eq!(nested_statuses(&workspace), ["ok"; 200]);
}

#[test]
fn only_what_calls_names_can_be_called_and_the_caller_gains_no_access() {
    let config = "plugins: { calc: , files: { read: [notes] }, caller: { calls: [read_file] } }";
    let workspace =
        Workspace::new().guest("caller").config(config).file("notes/a", "seen").file("b", "hush");
    let calls = [
        ("read_file", json!({ "path": "notes/a" })),
        ("read_file", json!({ "path": "b" })),
        ("calculate", json!({ "expression": "1" })),
        ("read_file", json!({ "path": 1, "more": [] })),
        ("read_file", json!([])),
        ("load_skill", json!({})),
    ];
    let told = workspace.told("call_tools", calling(&calls));
    let results: Value = serde_json::from_str(told.lines().next().unwrap()).unwrap();
    assert_eq!(results[0]["ok"], "seen");
    let errors = column(&results, "error");
    assert!(!errors[1].is_empty() && !told.contains("hush"), "{told}");
    assert_has(&errors[2], "no grant lets the plugin call calculate");
    assert_has(&errors[3], "more");
    assert_has(&errors[4], "must be a JSON object");
    assert_has(&errors[5], "there is no tool load_skill");
    workspace
        .run(["runs", "show", "last"])
        .stdout_has(r#"add under `plugins.caller`: calls: ["calculate"]"#);
    let listed: Value = serde_json::from_str(&workspace.told("list_tools", json!({}))).unwrap();
    assert_eq!(column(&listed, "name"), ["read_file"]);
}

#[test]
fn a_misspelt_name_in_calls_is_an_error() {
    let workspace = Workspace::new().config("plugins: { calc: , shell: { calls: [calculat] } }");
    workspace.run(["tools"]).exits(2).stderr_has("there is no tool `calculat`");
}

#[test]
fn a_read_only_tool_calls_only_those_that_read() {
    let config = format!(
        "plugins: {{ files: {{ write: [a] }}, caller: {{ calls: ['*'] }} }}\n{ALLOW_WRITES}"
    );
    let workspace = Workspace::new().guest("caller").config(&config).file("a", "old");
    let calls = calling(&[
        ("read_file", json!({ "path": "a" })),
        ("write_file", json!({ "path": "a", "content": "new" })),
    ]);
    assert_has(
        workspace.told("call_tools_read_only", calls.clone()),
        "is read-only, and write_file is not",
    );
    assert_eq!(workspace.read("a"), "old");
    workspace.told("call_tools", calls);
    assert_eq!(workspace.read("a"), "new");
}

#[test]
fn rules_count_nested_calls_also_for_a_later_call_of_the_step() {
    let refund = json!({ "order_id": "A1001", "amount": 1 });
    let twice = format!("refund_order '{refund}'; refund_order '{refund}' 2>/dev/null");
    let step = json!({ "calls": [shell(&twice), { "tool": "refund_order", "args": refund }] });
    let config = "plugins: { shell: { calls: [refund_order] } }
rules: [{ action: call, tool: refund_order, when: \"run.calls.exists(c, c.tool == 'refund_order')\", then: deny, reason: one refund }]";
    let workspace = with_script(json!([step, "Done."]), config).orders();
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok", "denied"]);
    assert_eq!(nested_statuses(&workspace), ["ok", "denied"]);
    assert_has(&workspace.observations()[0], "one refund");
}

#[test]
fn validators_check_nested_arguments_and_results() {
    let schema = r#"{"type":"object","properties":{"text":{}},"required":["text"]}"#;
    for (verdict, check, expected) in
        [("true", "result", "42"), ("false", "result", "withheld"), ("false", "arguments", "scan")]
    {
        let config = format!(
            "plugins: {{ calc: , shell: {{ calls: [calculate] }} }}
validators: [{{ check: {check}, tool: calculate, with: scan }}]"
        );
        let scan = Stub::answering(verdict).tool("scan", "Checks.").schema(schema).wasm();
        let told = Workspace::new()
            .config(&config)
            .file("plugins/scan.wasm", scan)
            .bash("calculate --expression '6*7'");
        assert_has(&told, expected);
        assert_eq!(told.starts_with("42"), verdict == "true", "{told}");
    }
}

#[test]
fn data_from_a_nested_call_marks_the_run_before_it_can_leave() {
    let site = Site::start();
    let fetch = format!("run '{}'", ops(json!([get(&site.url("/page"))])));
    let script = format!("{fetch}; read_file --path notes/a; {fetch}");
    let workspace = with_probe(&site, &[&script], "").file("notes/a", "hush");
    workspace.task("Go.").exits(3);
    assert_has(&workspace.ask()["reason"], "read notes/a");
    assert_eq!(site.lines(), ["GET /page"]);
}

#[test]
fn a_wait_repeats_no_effect() {
    let site = Site::start();
    let script = format!(
        "echo $RANDOM; {}; {}; write_file --path notes/$RANDOM$(date +%N) --content x",
        posting(&site, "/one"),
        posting(&site, "/two")
    );
    let workspace = with_probe(&site, &[&script], "");
    workspace.task("Go.").exits(3);
    for tool in ["run", "run", "write_file"] {
        assert_eq!(workspace.ask()["tool"], tool);
        workspace.answer(&["approve"]);
        workspace.resume();
    }
    assert_eq!(workspace.shown()["status"], "finished");
    assert_eq!(site.lines(), ["POST /one", "POST /two"]);
    assert_eq!(nested_statuses(&workspace), ["ok"; 3]);
}

#[test]
fn a_restart_that_takes_another_way_after_an_effect_is_unknown() {
    let site = Site::start();
    let script = format!(
        "[ -e input ] || {}; write_file --path notes/a --content x",
        posting(&site, "/one")
    );
    let workspace = with_probe(&site, &[&script], "rules: [{ action: http, then: allow }]");
    workspace.task("Go.").exits(3);
    workspace.answer(&["approve"]);
    workspace.write("input", "");
    assert_eq!(workspace.resume().statuses(), ["unknown"]);
    assert_eq!(site.lines(), ["POST /one"]);
    assert!(!workspace.has("notes/a") && workspace.asks().is_empty());
    workspace.call_tool("run_shell", json!({ "command": script })).exits(3);
    assert_has(&workspace.ask()["reason"], "nobody knows whether it took effect");
}

#[test]
fn a_restart_may_take_another_way_before_any_effect() {
    let script = "write_file --path notes/a --content $(cat input)";
    let workspace = with_probe(&Site::start(), &[script], "").file("input", "one");
    workspace.task("Go.").exits(3);
    workspace.answer(&["approve"]);
    workspace.write("input", "two");
    workspace.resume().exits(3);
    assert_has(&workspace.ask()["diff"], "+two");
    assert!(!workspace.has("notes/a"));
}

#[test]
fn a_crash_repeats_no_effect() {
    let (arrived, has_arrived) = mpsc::channel();
    let site = Site::with(move |visit, _| {
        if visit.line == "POST /two" {
            arrived.send(()).unwrap();
            std::thread::park();
        }
        Some((200, "ok".into()))
    });
    let script = ["/one", "/two", "/three"].map(|path| posting(&site, path)).join("; ");
    let workspace = with_probe(&site, &[&script], "rules: [{ action: http, then: allow }]");
    let mut run = workspace.command(["run", "Go."]).stderr(Stdio::null()).spawn().unwrap();
    has_arrived.recv().unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    workspace.resume();
    assert_eq!(site.lines(), ["POST /one", "POST /two", "POST /three"]);
    assert_eq!(nested_statuses(&workspace), ["ok", "unknown", "ok"]);
    assert_has(&workspace.observations()[0], "Its call of run gave");
}

#[test]
fn depth_and_count_have_limits() {
    let workspace = Workspace::new().guest("caller").config(
        "plugins: { calc: , caller: { calls: [call_tools, calculate], limits: { calls: 5 } } }",
    );
    let sum = ("calculate", json!({ "expression": "6*7" }));
    let wrapped = |depth| {
        (1..depth)
            .fold(calling(std::slice::from_ref(&sum)), |inner, _| calling(&[("call_tools", inner)]))
    };
    assert_has(workspace.told("call_tools", wrapped(4)), "42");
    assert_has(workspace.told("call_tools", wrapped(5)), "too deeply");

    let three = ("call_tools", calling(&vec![sum.clone(); 3]));
    assert_has(
        workspace.told("call_tools", calling(&[three.clone(), three])),
        "raise its plugin's `limits.calls`",
    );
    assert_eq!(nested_statuses(&workspace).len(), 5);
}

#[test]
fn under_review_the_caller_sees_what_its_calls_wrote_and_undo_takes_all_back() {
    for review in ["end", "each"] {
        let config = format!(
            "approvals: {{ review: {review} }}\nplugins: {{ files: {{ write: [a] }}, shell: {{ write: [a], calls: [write_file] }} }}\n{ALLOW_WRITES}"
        );
        let script = "write_file --path a --content new >/dev/null; cat a; echo er >> a";
        let workspace = playing(&[script], &config).file("a", "old");
        workspace.task("Go.").succeeds();
        assert_eq!(workspace.observations(), ["new\nexit status 0"]);
        assert_eq!(workspace.read("a"), "newer\n");
        workspace.run(["runs", "undo", "last"]).succeeds();
        assert_eq!(workspace.read("a"), "old");
    }
}

#[test]
fn a_workflows_child_makes_nested_calls() {
    let workflow = "stages: [{ name: sum, instruction: Add up., tools: [run_shell, calculate] }]";
    let config = "plugins: { calc: , shell: { calls: [calculate] } }";
    let workspace =
        playing(&["calculate --expression '6*7'"], config).file("workflows/sum.yaml", workflow);
    workspace.run(["run", "Go.", "--workflow", "sum"]).succeeds();
    assert_has(workspace.shown(), "42");
}

#[tokio::test(flavor = "multi_thread")]
async fn forty_callers_at_once_do_not_wait_for_one_another() {
    // Twenty inner calls have to run at once, beside their callers.
    let all_made = std::sync::Barrier::new(20);
    let site = Site::with(move |_, _| {
        all_made.wait();
        Some((200, "ok".into()))
    });
    let config =
        format!("plugins: {{ caller: {{ calls: [run] }}, probe: {{ http: [{}] }} }}", site.grant());
    let workspace = Workspace::new().guest("caller").guest("probe").config(&config);
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/paddock");
    let harness =
        paddock_harness::Harness::builder().workspace(workspace.path("")).cache_dir(cache);
    let harness = harness.open().await.unwrap();
    let args = calling(&[("run", ops(json!([get(&site.url("/"))])))]);
    let calls =
        (0..40).map(|_| harness.run(paddock_harness::Task::call("call_tools", args.clone())));
    for report in futures::future::try_join_all(calls).await.unwrap() {
        assert_has(report.final_answer.unwrap(), "200");
    }
}

#[test]
fn a_loop_cannot_ask_again_after_a_no() {
    let script = "for i in 1 2 3; do write_file --path notes/a --content x; done";
    let workspace = with_probe(&Site::start(), &[script], "");
    workspace.task("Go.").exits(3);
    workspace.answer(&["deny"]);
    workspace.resume().succeeds();
    assert_eq!(nested_statuses(&workspace), ["denied"; 3]);
}

#[test]
fn what_a_nested_call_read_leaves_the_conversation_once_it_is_hidden() {
    let reading = Response::call("run_shell", json!({ "command": "read_file --path a" }));
    let server = ModelServer::start(
        [reading].into_iter().chain([(); 3].map(|()| Response::answer("Done."))),
    );
    let config = "plugins: { files: { read: [a] }, shell: { calls: [read_file] } }\n";
    let workspace = crate::runs::with_server(&server, config).file("a", "pears");
    ["Read.", "And?"].iter().for_each(|task| drop(workspace.turn(task).succeeds()));
    assert_has(&server.request(2).body, "pears");
    workspace.write("paddock.yaml", workspace.read("paddock.yaml") + "hide: [a]");
    workspace.turn("Again?").succeeds();
    assert!(!server.request(3).body.to_string().contains("pears"));
}
