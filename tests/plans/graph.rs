//! From the model's plan to the final answer.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use super::{asked, done, model, plan, subtask};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, column, with_script, with_server};

#[test]
fn independent_subtasks_run_together_and_each_knows_what_is_done_and_what_remains() {
    let both = Barrier::new(2);
    let subtasks = [subtask("join", &["a", "b"]), subtask("a", &[]), subtask("b", &[])];
    let server = model(&subtasks, move |id, _| {
        if id != "join" {
            both.wait();
        }
        done(id)
    });
    let outcome = with_server(&server, "").plan().succeeds();
    assert_eq!(outcome.json()["final_answer"], "Summed up.");
    outcome.stderr_has("3. join: Work on join.").stderr_has("after a, b; cost 2");

    assert!(server.request(0).tools().is_empty());
    assert_has(asked(&server, "a").task(), "join: remains");
    assert_has(
        asked(&server, "join").task(),
        "a: done. Result: a is done.\n- b: done. Result: b is done.",
    );
    assert_has(server.request(4).task(), "join: done. Result: join is done.");
}

#[test]
fn at_most_four_run_together_and_the_queue_decides_which() {
    let mut subtasks: Vec<_> = ["a", "b", "c", "d", "urgent"].map(|id| subtask(id, &[])).into();
    (subtasks[0]["cost"], subtasks[4]["emphasis"]) = (json!(9), json!(3));
    let server = model(&subtasks, |id, _| done(id));
    let workspace = with_server(&server, "");
    workspace.plan().succeeds();
    let order = ["subtask urgent", "subtask b", "subtask c", "subtask d", "subtask a"];
    assert_eq!(column(&workspace.children(), "title")[1..6], order);
    assert!(!asked(&server, "d").task().contains(": done."));
    assert_has(asked(&server, "a").task(), ": done.");
}

#[test]
fn a_faulty_plan_is_sent_back_twice_at_most() {
    let circle = plan(&[subtask("a", &["b"]), subtask("b", &["a"])]);
    let (stranger, good) = (plan(&[subtask("a", &["z"])]), plan(&[subtask("a", &[])]));

    let server =
        ModelServer::start([&*circle, &stranger, &good, "done", "Fine."].map(Response::answer));
    with_server(&server, "").plan().succeeds();
    assert_has(server.request(1).task(), "a -> b -> a");
    assert_has(server.request(2).task(), "no subtask `z`");

    let workspace = with_script(json!([circle, "I would rather not.", circle, good]), "");
    workspace.plan().exits(1).stderr_has("plan failed").stderr_has("a -> b -> a");
    assert_eq!(column(&workspace.children(), "title"), ["plan"; 3]);
}

#[test]
fn a_failure_blocks_only_its_dependents_and_a_resume_tries_only_those() {
    static MENDED: AtomicBool = AtomicBool::new(false);
    let subtasks = [
        subtask("bad", &[]),
        subtask("next", &["bad"]),
        subtask("last", &["next"]),
        subtask("free", &[]),
    ];
    let server = model(&subtasks, |id, _| {
        if id == "bad" && !MENDED.load(SeqCst) { Response::answer("I gave up.") } else { done(id) }
    });
    let workspace = with_server(&server, "");
    let report = workspace.plan().exits(1).json();
    assert_eq!(workspace.jobs(), ["failed", "blocked", "blocked", "done"]);
    assert_eq!(report["final_answer"], "Summed up.");
    assert_has(&report["error"], "subtask bad failed");
    assert_has(&report["error"], "subtask last is blocked by bad");
    for part in ["bad: failed", "next: not tried", "free: done"] {
        assert_has(server.request(4).task(), part);
    }

    MENDED.store(true, SeqCst);
    workspace.resume().succeeds();
    let again = ["subtask bad", "subtask next", "subtask last", "summary"];
    assert_eq!(column(&workspace.children(), "title")[5..], again);
}

#[test]
fn a_check_in_words_is_applied() {
    let mut only = subtask("a", &[]);
    only["check"] = json!("It names a city.");
    let replies =
        json!([plan(&[only]), "A river.", "FAIL: no city.", "A hill.", "Unsure.", "It failed."]);
    let workspace = with_script(replies, "");
    assert_eq!(workspace.plan().exits(1).json()["final_answer"], "It failed.");
    assert_eq!(workspace.jobs(), ["failed"]);
}

#[test]
fn the_model_s_ids_and_instructions_stay_text() {
    let workspace = with_script(json!([plan(&[subtask("a\u{1b}[2J", &[])]), "done", "Fine."]), "");
    workspace.plan().succeeds().never_says("\u{1b}");
    workspace.run(["runs", "show", "last", "--full"]).succeeds().never_says("\u{1b}");
}

#[test]
fn validators_check_each_answer_that_may_reach_the_user_and_not_the_plan() {
    let mut only = subtask("a", &[]);
    only["check"] = json!("It is a sum.");
    let replies = json!([plan(&[only]), "words", "1 + 1", "PASS", "more words", "2"]);
    let config = "plugins: { calc: }\nvalidators: [{ check: answer, with: calculate }]";
    assert_eq!(with_script(replies, config).plan().succeeds().json()["final_answer"], "2");
}

#[test]
fn evidence_is_required_of_a_subtask_and_one_without_it_is_not_done() {
    let cited = "It is done within 30 days [notes/returns.md].";
    let subtasks = [subtask("returns", &[])];
    let replies = json!([plan(&subtasks), "It is done.", "NO EVIDENCE: done", cited, "30 days."]);
    let workspace =
        with_script(replies, "context: { require_evidence: true, rag: { sources: [notes] } }")
            .file("notes/returns.md", "# Returns\n\nParcels go back within 30 days.");
    assert_eq!(workspace.plan().succeeds().json()["final_answer"], "30 days.");
    assert_eq!(column(&workspace.children(), "title")[1..3], ["subtask returns"; 2]);
}
