//! All, none, some, or a comment.

use serde_json::json;

use super::{CONFIG, NEW, OLD, edit, landed, paths, rename, sources, waiting};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_script, with_server};
use crate::service::write;

#[test]
fn one_ask_shows_the_net_diff_and_undo_takes_it_back() {
    let workspace = waiting(&[]);
    assert_eq!(landed(&workspace), [false; 3]);
    let ask = workspace.ask();
    assert_eq!((&ask["action"], &ask["review"]), (&json!("write"), &json!(true)));
    assert_eq!(paths(&ask), ["src/a", "src/b", "src/sub", "src/sub/c"]);
    assert_has(ask["diff"].as_str().unwrap(), "-old\n+new\n");
    workspace.resume().exits(3);
    assert_eq!(workspace.ask()["id"], ask["id"]);

    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Renamed.");
    assert_eq!((landed(&workspace), workspace.asks().len()), ([true; 3], 0));
    workspace.run(["runs", "replay", "last"]).succeeds();

    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("src/sub/c");
    assert_eq!((workspace.read("src/a"), workspace.has("src/sub")), (OLD.into(), false));
    workspace.write("src/a", NEW);
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.read("src/a"), NEW);
}

#[test]
fn a_bare_no_discards_it_all() {
    let workspace = waiting(&[]);
    workspace.answer(&["deny"]);
    assert_has(&workspace.resume().succeeds().json()["warnings"], "nothing was written");
    assert_eq!((landed(&workspace), workspace.asks().len()), ([false; 3], 0));
}

#[test]
fn only_the_chosen_files_land() {
    let workspace = waiting(&[]);
    workspace.approve_only(&["src/a", "src/typo"]).exits(2).stderr_has("`src/typo` is not among");
    workspace.approve_only(&["src/a", "src/sub/c"]).succeeds();
    workspace.write("src/b", "An edit to a file that is left out is in nobody's way.");
    assert_has(&workspace.resume().succeeds().json()["warnings"], "src/b were not taken");
    assert_eq!(landed(&workspace), [true, false, true]);
}

#[test]
fn the_flag_overrides_the_config_and_other_asks_are_whole() {
    let workspace = rename(&[], "");
    assert_eq!(
        workspace.run(["run", "Go.", "--review", "each", "--json"]).exits(3).statuses(),
        ["waiting"]
    );
    workspace.approve_only(&["src/a"]).exits(2).stderr_has("only a review");
    workspace.run(["run", "Go.", "--review", "never"]).exits(2).stderr_has("each, end");

    workspace.set_config(&workspace.read("paddock.yaml").replace("review: end", "review: each"));
    assert_eq!(
        workspace.run(["run", "Go.", "--review", "end", "--json"]).exits(3).statuses(),
        ["ok"; 3]
    );
}

#[test]
fn a_comment_sends_it_back_and_the_agent_goes_on_from_its_stage() {
    let call = |it: serde_json::Value| Response::call("edit_file", it["args"].clone());
    let server = ModelServer::start([
        call(edit("src/a", "old", "new")),
        Response::answer("Renamed."),
        call(edit("src/a", "new", "newer")),
        Response::answer("Renamed again."),
    ]);
    let workspace = sources(with_server(&server, CONFIG));
    workspace.task("Rename it.").exits(3);
    workspace.answer(&["deny", "--reason", "Call it newer."]);
    assert_eq!(workspace.resume().exits(3).statuses(), ["ok"; 2]);
    let request = server.request(2);
    assert_eq!(request.messages("assistant").last().unwrap()["content"], "Renamed.");
    assert_has(request.texts("user").last().unwrap(), "Call it newer.");
    assert_has(workspace.ask()["diff"].as_str().unwrap(), "-old\n+newer\n");

    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Renamed again.");
    assert!(workspace.read("src/a").starts_with("newer\n"));
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn a_deny_rule_refuses_at_once_and_an_allow_rule_must_cover_all_of_it() {
    let rules = |more: &str| {
        format!(
            "rules: [{{ action: write, then: allow }}, \
             {{ action: write, when: \"path == 'src/b'\", then: {more}, reason: b matters }}]"
        )
    };
    let workspace = rename(&[], &rules("deny"));
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok", "denied", "ok"]);
    assert_eq!(landed(&workspace), [true, false, true]);

    let workspace = rename(&[], &rules("ask"));
    workspace.task("Go.").exits(3);
    assert_has(&workspace.ask()["reason"], "b matters");
    assert_eq!(landed(&workspace), [false; 3]);

    // A yes does not outrank a rule that came after it.
    workspace.answer(&["approve"]);
    workspace.set_config(&workspace.read("paddock.yaml").replace("then: ask", "then: deny"));
    workspace.resume().exits(3).stderr_has("src/b cannot land");
    assert_eq!(landed(&workspace), [false; 3]);
    workspace.approve_only(&["src/a"]).succeeds();
    workspace.resume().succeeds();
    assert_eq!(landed(&workspace), [true, false, false]);
}

#[test]
fn rules_judge_the_net_effect() {
    let delete = json!({ "tool": "delete_file", "args": { "path": "src/a" } });
    let rules = "rules: [{ action: write, when: \"change != 'changed'\", then: allow }]";
    let replies = json!([delete, write("src/a", NEW), "Done."]);
    let workspace = sources(with_script(replies, &format!("{CONFIG}{rules}")));
    workspace.task("Go.").exits(3);
    assert_eq!(workspace.ask()["changes"][0]["kind"], "changed");
}

#[test]
fn a_run_that_meets_a_limit_or_fails_keeps_its_stage_for_review() {
    let allowed = "rules: [{ action: write, then: allow }]\n";
    let limited = rename(&[], &format!("{allowed}loop: {{ max_iterations: 2 }}"));
    let replies = json!([edit("src/a", "old", "new"), edit("src/b", "old", "new")]);
    let failing = sources(with_script(replies, &format!("{CONFIG}{allowed}")));
    for (workspace, status) in [(&limited, "limit"), (&failing, "failed")] {
        assert_eq!(workspace.task("Go.").stderr_has("--only").json()["status"], status);
        assert_eq!(landed(workspace), [false; 3]);
        let how = if status == "limit" { "this run met a limit" } else { "this run failed" };
        assert!(workspace.ask()["reason"].as_str().unwrap().starts_with(how));
        workspace.approve_only(&["src/b"]).succeeds().stderr_has("have landed");
        assert_eq!(landed(workspace), [false, true, false]);
        assert_eq!(workspace.shown()["status"], status);
    }
}

#[test]
fn a_run_that_goes_on_after_a_limit_adds_to_its_stage() {
    let workspace = rename(&[], "loop: { max_iterations: 2 }");
    workspace.task("Go.").exits(4);
    workspace.set_config(&workspace.read("paddock.yaml").replace("ions: 2", "ions: 9"));
    workspace.resume().exits(3);
    assert_eq!(paths(&workspace.ask()).len(), 4);
}

#[test]
fn a_run_that_finishes_after_a_limit_is_no_longer_called_incomplete() {
    let workspace = rename(&[], "loop: { max_iterations: 3 }");
    workspace.task("Go.").exits(4);
    workspace.set_config(&workspace.read("paddock.yaml").replace("ions: 3", "ions: 9"));
    workspace.resume().exits(3);
    assert!(!workspace.ask()["reason"].to_string().contains("incomplete"));
}

#[test]
fn an_ask_that_lapses_loses_nothing() {
    let workspace = rename(&[], "");
    let config = workspace.read("paddock.yaml");
    workspace.set_config(&config.replace("review: end", "review: end, expire_seconds: 1"));
    workspace.task("Go.");
    std::thread::sleep(std::time::Duration::from_millis(1100));
    workspace.set_config(&config);
    workspace.resume().exits(4).stderr_has("nobody reviewed");
    workspace.resume().exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(landed(&workspace), [true; 3]);
}
