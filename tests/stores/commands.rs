//! What the commands keep in the store.

use serde_json::json;

use super::{Stage, on_both};
use crate::runs::{assert_has, column, ops, post};
use crate::service::{play, refund, write};

on_both! {
    any_text_comes_back_as_it_went_in,
    a_diff_waits_lands_and_is_undone,
    an_answer_is_remembered_until_it_is_revoked,
    of_two_resumes_at_once_one_makes_the_call,
    an_unknown_effect_is_asked_about_and_outlives_pruning_until_it_is_settled,
    a_session_keeps_its_turns_and_marks,
    marks_carry_through_a_plugins_state,
    a_result_is_cached,
    runs_are_tallied_by_release,
}

fn any_text_comes_back_as_it_went_in(Stage { workspace, .. }: &Stage) {
    let answer = "零\0 \u{1}0 \u{1}1 '); DROP TABLE runs; -- ?1 $1 \\";
    workspace.run(["run", &play(json!([answer])), "--session", "话\u{1}0"]).succeeds();
    assert_eq!(workspace.shown()["final_answer"], answer);
    let listed = workspace.run(["runs", "list", "--session", "话\u{1}0", "--json"]).json();
    assert_eq!(column(&listed, "session"), ["话\u{1}0"]);
    workspace.run(["runs", "replay", &column(&listed, "run_id")[0][..6]]).succeeds();
}

fn a_diff_waits_lands_and_is_undone(Stage { workspace, .. }: &Stage) {
    workspace.task(&play(json!([write("notes/a.md", "new\n")]))).exits(3);
    assert_has(&workspace.ask()["diff"], "+new");
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.read("notes/a.md"), "new\n");
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.read("notes/a.md"), "old\n");
}

fn an_answer_is_remembered_until_it_is_revoked(Stage { workspace, .. }: &Stage) {
    let create = |path| workspace.call_tool("write_file", write(path, "")["args"].take());
    create("notes/b.md").exits(3);
    workspace.answer(&["approve", "--remember", "always"]);
    create("notes/c.md").succeeds();
    let remembered = workspace.run(["approvals", "remembered", "--json"]).json();
    workspace.run(["approvals", "revoke", &column(&remembered, "id")[0]]).succeeds();
    create("notes/d.md").exits(3);
}

fn of_two_resumes_at_once_one_makes_the_call(Stage { workspace, site, .. }: &Stage) {
    let send = json!({ "tool": "run", "args": ops(json!([post(&site.url("/once"), "")])) });
    workspace.task(&play(json!([refund(), send]))).exits(3);
    workspace.answer(&["approve"]);
    std::thread::scope(|scope| drop([(); 2].map(|()| scope.spawn(|| workspace.resume()))));
    assert_eq!(workspace.shown()["status"], "finished");
    assert_eq!(site.lines(), ["POST /once"]);
}

fn an_unknown_effect_is_asked_about_and_outlives_pruning_until_it_is_settled(stage: &Stage) {
    let Stage { workspace, site, .. } = stage;
    let send = || workspace.call_tool("run", ops(json!([post(&site.url("/silent"), "")])));
    let prune = || {
        workspace.run(["runs", "prune", "--older-than", "0s"]).succeeds();
        column(&workspace.run(["runs", "list", "--json"]).json(), "status")
    };
    workspace.task("Go.").succeeds();
    let first = send().exits(1);
    assert_eq!(first.statuses(), ["unknown"]);
    send().exits(3);
    assert_eq!(prune(), ["waiting", "failed"]);
    workspace
        .run(["runs", "settle", first.json()["run_id"].as_str().unwrap(), "--happened"])
        .succeeds();
    assert_eq!(prune(), ["waiting"]);
    assert_eq!(site.visits().len(), 1);
}

fn a_session_keeps_its_turns_and_marks(Stage { workspace, model, .. }: &Stage) {
    let read = json!({ "tool": "read_file", "args": { "path": "notes/a.md" } });
    let turn = |session, replies| workspace.run(["run", &play(replies), "--session", session]);
    turn("one", json!([read, "It is old."])).succeeds();
    for (session, remembers) in [("one", true), ("two", false)] {
        turn(session, json!([])).succeeds();
        let request = model.server.requests().pop().unwrap();
        assert_eq!(request.texts("assistant") == ["", "It is old."], remembers);
        assert_eq!(workspace.shown()["marks"]["private"].is_string(), remembers);
    }
    workspace.run(["sessions", "rewind", "one", "1"]).succeeds();
    let listed = workspace.run(["sessions", "list", "--json"]).succeeds();
    assert_eq!(listed.names(), ["two", "one"]);
    assert_eq!(listed.json()[1]["turns"], 1);
}

fn marks_carry_through_a_plugins_state(Stage { workspace, .. }: &Stage) {
    let read = json!({ "tool": "read_file", "args": { "path": "notes/a.md" } });
    let keep = ops(json!([{ "op": "write", "path": "/.state/a", "text": "old" }]));
    workspace.task(&play(json!([read, { "tool": "run", "args": keep }]))).succeeds();
    workspace.call_tool("run", ops(json!([{ "op": "read", "path": "/.state/a" }]))).succeeds();
    assert_has(&workspace.shown()["marks"]["private"], "notes/a.md");
}

fn a_result_is_cached(stage: &Stage) {
    stage.edit("tools: [", "tools: [{ name: read_file, cache_seconds: 600 }, ");
    for cached in [false, true] {
        stage.workspace.call_tool("read_file", json!({ "path": "notes/a.md" })).succeeds();
        assert_eq!(stage.workspace.shown()["calls"][0]["cached"], cached);
    }
}

fn runs_are_tallied_by_release(Stage { workspace, .. }: &Stage) {
    workspace.task("Go.").succeeds();
    workspace.task(&play(json!([refund()]))).exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    let status = workspace.run(["release", "status", "--json"]).json();
    let figures = ["runs", "finished", "waiting", "steps"].map(|key| status[0][key].as_u64());
    assert_eq!(figures, [2, 2, 0, 3].map(Some), "{status:#}");
}
