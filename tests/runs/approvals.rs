//! Asks that are answered from another process.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::{assert_has, column, ops, post, probe, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::site::Site;
use crate::support::{Outcome, Workspace};

const ASKING: &str = "tools: [{ name: refund_order, requires_human_approval: true }]\n";

fn refund(amount: u32) -> Value {
    json!({ "order_id": "A1001", "amount": amount })
}

fn refunding(config: &str) -> Workspace {
    with_script(
        json!([{ "tool": "refund_order", "args": refund(20) }, "Done."]),
        &format!("{ASKING}{config}"),
    )
    .orders()
}

/// The probe may POST to `site` without a further ask once its call is approved.
fn posting(site: &Site) -> String {
    let grant = site.grant();
    format!(
        "plugins: {{ probe: {{ http: [{grant}] }} }}
tools: [{{ name: run, requires_human_approval: true }}]
rules: [{{ action: http, when: call.approved, then: allow }}]"
    )
}

fn all_at_once(workspace: &Workspace, commands: &[&[&str]]) -> Vec<Outcome> {
    let spawn = |args: &&[&str]| {
        workspace.command(*args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let children: Vec<_> = commands.iter().map(spawn).collect();
    children.into_iter().map(|child| child.wait_with_output().unwrap().into()).collect()
}

#[test]
fn with_nobody_there_a_run_waits_and_another_process_finishes_it() {
    let workspace = refunding("").env("USER", "dana");
    let waiting = workspace.task("Refund.").exits(3);
    let ask = workspace.ask();
    assert_eq!(
        (waiting.statuses(), &waiting.json()["approvals"]),
        (vec!["waiting".into()], &json!([ask["id"]]))
    );
    assert_eq!(
        (&ask["action"], &ask["tool"], &ask["args"]),
        (&json!("call"), &json!("refund_order"), &refund(20))
    );

    workspace.resume().exits(3);
    assert_eq!(workspace.ask()["id"], ask["id"], "resuming early asks nothing new");
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().statuses(), ["ok"]);
    assert!(workspace.asks().is_empty());
    let record = &workspace.shown()["asks"][0];
    assert_has(&record["answer"]["by"], "dana");
    assert!(record["decided"].is_string());
}

#[test]
fn a_no_reaches_the_model_with_its_reason_and_outlasts_a_looser_config() {
    let workspace = refunding("");
    workspace.task("Refund.").exits(3);
    workspace.answer(&["deny", "--reason", "Offer a voucher"]);
    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace(ASKING, ""));
    assert_eq!(workspace.resume().succeeds().statuses(), ["denied"]);
    assert_has(&workspace.observations()[0], "Offer a voucher");
}

#[test]
fn a_yes_does_not_outlast_a_stricter_config() {
    let workspace = refunding("");
    workspace.task("Refund.").exits(3);
    workspace.answer(&["approve"]);
    workspace.write(
        "paddock.yaml",
        workspace.read("paddock.yaml") + "rules: [{ action: call, then: deny }]",
    );
    assert_eq!(workspace.resume().succeeds().statuses(), ["denied"]);
}

#[test]
fn a_yes_binds_the_plugins_digest() {
    let config = "tools: [{ name: greet, requires_human_approval: true }]";
    let workspace = Workspace::new().config(config).guest("greeter");
    workspace.call_tool("greet", json!({ "name": "Ada" })).exits(3);
    workspace.answer(&["approve"]);
    let workspace = workspace.guest_as("greeter_v2", "greeter");
    workspace.run(["plugin", "accept", "greeter"]).succeeds();
    workspace.resume().exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
}

#[test]
fn each_call_of_a_batch_runs_once_around_a_wait() {
    let site = Site::start();
    let fetch = |path| ("run_read_only", ops(json!([super::get(&site.url(path))])));
    let batch =
        [fetch("/before"), ("run", ops(json!([post(&site.url("/refund"), "")]))), fetch("/after")];
    let server = ModelServer::start([Response::calls(batch), Response::answer("Done.")]);
    let workspace = with_server(&server, &posting(&site)).guest("probe");

    assert_eq!(workspace.task("Go.").exits(3).statuses(), ["ok", "waiting", "waiting"]);
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().statuses(), ["ok"; 3]);
    assert_eq!(site.lines(), ["GET /before", "POST /refund", "GET /after"]);
    assert_eq!(server.request(1).messages("tool").len(), 3);
}

#[test]
fn an_answer_binds_to_one_call_though_the_server_gave_both_the_same_id() {
    let call = |index, amount| {
        let function = json!({ "name": "refund_order", "arguments": refund(amount).to_string() });
        json!({ "tool_calls": [{ "index": index, "id": "same", "function": function }] })
    };
    let server = ModelServer::start([
        Response::deltas([call(0, 11), call(1, 22)], "tool_calls"),
        Response::answer("Done."),
    ]);
    let workspace = with_server(&server, ASKING).orders();
    workspace.task("Refund twice.").exits(3);
    let ids = column(&workspace.asks().into(), "id");
    workspace.run(["approvals", "approve", &ids[1]]).succeeds();
    workspace.run(["approvals", "deny", &ids[0]]).succeeds();

    assert_eq!(workspace.resume().succeeds().statuses(), ["denied", "ok"]);
    let request = server.request(1);
    assert_has(request.texts("tool")[0], "declined");
    assert_has(request.texts("tool")[1], "22");
}

#[test]
fn answers_and_resumes_that_race_give_one_effect() {
    let site = Site::start();
    let replies = json!([probe(json!([post(&site.url("/refund"), "")])), "Done."]);
    let workspace = with_script(replies, &posting(&site)).guest("probe");
    workspace.task("Go.").exits(3);
    let ask = workspace.ask();

    let answers = all_at_once(
        &workspace,
        &[["approvals", "approve", ask["id"].as_str().unwrap()].as_slice(); 6],
    );
    assert_eq!(answers.iter().filter(|it| it.code == Some(0)).count(), 1);
    assert_eq!(answers.iter().filter(|it| it.stderr.contains("already approved")).count(), 5);

    let resumes = all_at_once(&workspace, &[["resume", "last"].as_slice(); 6]);
    assert!(
        resumes.iter().all(|it| it.stdout == "Done.\n" || it.stderr.contains("another process"))
    );
    assert_eq!(site.lines(), ["POST /refund"]);
    assert_eq!(workspace.shown()["status"], "finished");
}

#[test]
fn an_ask_expires_and_so_does_an_unused_yes() {
    let [asked, approved] = [(); 2].map(|()| refunding("approvals: { expire_seconds: 4 }"));
    let id = asked.task("Refund.").exits(3).json()["approvals"][0].as_str().unwrap().to_owned();
    approved.task("Refund.").exits(3);
    approved.answer(&["approve"]);
    std::thread::sleep(Duration::from_millis(4100));

    assert!(asked.asks().is_empty());
    asked.run(["approvals", "approve", &id]).exits(1).stderr_has("expired");
    for workspace in [asked, approved] {
        assert_eq!(workspace.resume().succeeds().statuses(), ["denied"]);
        assert_has(&workspace.observations()[0], "expired");
    }
}

#[test]
fn a_wrong_id_is_a_usage_error() {
    Workspace::new()
        .run(["approvals", "approve", "nothing-1"])
        .exits(2)
        .stderr_has("approvals list");
    Workspace::new().run(["resume", "nothing"]).exits(2).stderr_has("runs list");
}

fn writing(paths: &[&str]) -> Workspace {
    let write = |path| json!({ "tool": "write_file", "args": { "path": path, "content": "x" } });
    let replies: Vec<_> = paths.iter().map(write).chain([json!("Done.")]).collect();
    with_script(replies.into(), "plugins: { files: { write: [a, b] } }")
        .file("a/keep", "")
        .file("b/keep", "")
}

#[test]
fn a_yes_for_this_run_covers_its_folder_and_no_other_run() {
    let workspace = writing(&["a/1", "a/2", "b/3"]);
    workspace.task("Write.").exits(3);
    workspace.answer(&["approve", "--remember", "run"]);
    assert_eq!(workspace.resume().exits(3).statuses(), ["ok", "ok", "waiting"]);
    workspace.call_tool("write_file", json!({ "path": "a/4", "content": "x" })).exits(3);
}

#[test]
fn a_yes_for_always_can_be_listed_and_revoked() {
    let workspace = writing(&[]);
    let write = |path| workspace.call_tool("write_file", json!({ "path": path, "content": "x" }));
    write("a/1").exits(3);
    workspace.answer(&["approve", "--remember", "always"]);
    write("a/2").succeeds();

    let remembered = workspace.run(["approvals", "remembered", "--json"]).succeeds().json();
    assert_eq!(
        (&remembered[0]["plugin"], &remembered[0]["scope"]),
        (&json!("files"), &json!({ "folder": "a" }))
    );
    workspace.run(["approvals", "revoke", remembered[0]["id"].as_str().unwrap()]).succeeds();
    write("a/3").exits(3);
}

#[test]
fn an_ask_that_the_config_spells_out_cannot_be_remembered() {
    let workspace = refunding("");
    workspace.task("Refund.").exits(3);
    let ask = workspace.ask();
    workspace
        .run(["approvals", "approve", "--remember", "always", ask["id"].as_str().unwrap()])
        .exits(2)
        .stderr_has("every time");
}

fn with_command(script: &str) -> Workspace {
    let workspace = refunding("approvals: { command: ./decide, timeout_seconds: 2 }");
    workspace.write("decide", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(workspace.path("decide"), PermissionsExt::from_mode(0o755)).unwrap();
    workspace
}

#[test]
fn the_operators_program_gets_the_ask_and_can_answer_it() {
    let workspace = with_command(r#"cat > seen.json; echo '{"decision": "approve", "by": "lee"}'"#);
    assert_eq!(workspace.task("Refund.").succeeds().statuses(), ["ok"]);
    assert_eq!(
        serde_json::from_str::<Value>(&workspace.read("seen.json")).unwrap()["args"],
        refund(20)
    );
    assert_has(&workspace.shown()["asks"][0]["answer"]["by"], "lee");

    let workspace = with_command(r#"echo '{"decision": "deny", "reason": "Not today"}'"#);
    assert_eq!(workspace.task("Refund.").succeeds().statuses(), ["denied"]);
    assert_has(&workspace.observations()[0], "Not today");
}

#[test]
fn a_program_that_fails_stalls_or_mumbles_never_says_yes() {
    let yes = r#"echo '{"decision": "approve"}'"#;
    let scripts = [
        format!("{yes}; exit 1"),
        format!("{yes}; sleep 600"),
        "true".into(),
        "yes".into(),
        r#"echo '{"decision": "wait"}'"#.into(),
    ];
    for script in scripts {
        assert_eq!(
            with_command(&script).task("Refund.").exits(3).statuses(),
            ["waiting"],
            "{script}"
        );
    }
}

#[test]
fn an_answer_from_elsewhere_beats_a_later_one_in_the_running_process() {
    let paddock = env!("CARGO_BIN_EXE_paddock");
    let deny = format!(r#"'{paddock}' approvals deny "$(sed 's/^{{"id":"\([^"]*\)".*/\1/')" >&2"#);
    let workspace = with_command(&format!(r#"{deny}; echo '{{"decision": "approve"}}'"#));
    workspace
        .write("paddock.yaml", workspace.read("paddock.yaml").replace("seconds: 2", "seconds: 60"));
    assert_eq!(workspace.task("Refund.").succeeds().statuses(), ["denied"]);
}
