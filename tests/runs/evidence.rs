//! `require_evidence`

use serde_json::{Value, json};

use super::{assert_has, column, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::support::Workspace;

const CONFIG: &str = "plugins: { files: { read: [other] } }\ncontext: { require_evidence: true, rag: { sources: [notes] } }";
const TASK: &str = "When must parcels go back? 退货";

fn documents(workspace: Workspace) -> Workspace {
    workspace
        .file(
            "notes/returns.md",
            "# Returns\n\nParcels go **back** within\n30 days, for 1.50 each.",
        )
        .file("notes/退货.md", "退货期限是三十天。")
        .file("notes/lunch.md", "The canteen opens at noon.")
        .file("other/fees.md", "The fee is waived in May.")
}

/// Why the first answer was sent back, if it was.
fn objection(mut replies: Vec<Value>) -> String {
    let answered = replies.len();
    replies.push(json!("NO EVIDENCE"));
    let workspace = documents(with_script(replies.into(), CONFIG));
    workspace.task(TASK).succeeds();
    column(&workspace.shown()["steps"], "sent_back").remove(answered - 1)
}

#[test]
fn an_answer_that_cites_and_quotes_what_the_run_saw_stands() {
    let read = json!({ "tool": "read_file", "args": { "path": "other/fees.md" } });
    for answer in [
        "They \"go back within 30 days\" [notes/returns.md].",
        "- [x] 规定是“退货期限是三十天”【notes/退货.md】",
        "\"Parcels go … for 1.50 each\" [notes/returns.md#Returns], but \"waived in May\" [result 1].",
        "> The fee is waived in May. [other/fees.md, notes/returns.md]",
    ] {
        assert_eq!(objection(vec![read.clone(), json!(answer)]), "", "{answer}");
    }
}

#[test]
fn an_uncited_unseen_or_misquoted_answer_is_sent_back() {
    for (answer, reason) in [
        ("Within 30 days.", "cites no passage"),
        ("At noon [notes/lunch.md].", "have not seen"),
        ("See [notes/returns.md] and [result 1].", "have not seen"),
        ("\"within 60 days\" [notes/returns.md]", "within 60 days"),
        ("\"for 150 each\" [notes/returns.md]", "for 150 each"),
        ("「退货期限是三十天」[notes/returns.md]", "not in the sources"),
    ] {
        assert_has(objection(vec![json!(answer)]), reason);
    }
}

#[test]
fn the_model_goes_back_to_its_last_sound_step_and_the_index_is_searched_again() {
    let server = ModelServer::start([
        Response::answer("The canteen is shut."),
        Response::answer("It \"opens at noon\" [notes/lunch.md]."),
    ]);
    let workspace = documents(with_server(&server, CONFIG));
    assert_has(
        &workspace.task("Where do we eat?").succeeds().json()["final_answer"],
        "opens at noon",
    );
    let second = server.request(1).body.to_string();
    assert!(!second.contains("is shut") && second.contains("turned down"));
}

#[test]
fn in_the_end_the_run_says_what_it_does_not_know_and_asks() {
    let guessing = documents(with_script(
        json!(["Ten days.", "Twenty days.", "Forty days.", "Never said."]),
        CONFIG,
    ));
    let answer = guessing.run(["run", TASK]).succeeds().stdout;
    assert!(
        answer.starts_with("I do not know")
            && answer.contains(TASK)
            && answer.contains("Can you tell me")
            && !answer.contains("Forty")
    );

    let honest = documents(with_script(json!(["NO EVIDENCE: the rule for pallets."]), CONFIG));
    honest.run(["run", TASK]).succeeds().stdout_has("no evidence for this: the rule for pallets");
}
