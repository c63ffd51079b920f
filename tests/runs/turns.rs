//! What a turn is shown of the turns before it.

use paddock_agent::model::Tokenizer;
use serde_json::json;

use super::{assert_has, is_aside, stepping, steps, with_server};
use crate::model_server::{ModelServer, Request, Response};
use crate::support::{Outcome, Workspace};

pub(super) const NOTES: &str =
    "plugins: { files: { write: [notes] } }\nrules: [{ action: write, then: allow }]\n";

pub(super) fn read(path: &str) -> Response {
    Response::call("read_file", json!({ "path": path }))
}

pub(super) fn write(path: &str, content: &str) -> Response {
    Response::call("write_file", json!({ "path": path, "content": content }))
}

pub(super) fn done() -> Response {
    Response::answer("Done.")
}

impl Workspace {
    /// The next turn of the conversation `s`.
    pub(crate) fn turn(&self, task: &str) -> Outcome {
        self.run(["run", task, "--session", "s"])
    }
}

pub(super) fn last_body(server: &ModelServer) -> String {
    server.requests().pop().unwrap().body.to_string()
}

/// The numbers of the requests that are more than the one before plus new messages.
fn rebuilt(requests: &[Request]) -> Vec<usize> {
    let bodies: Vec<_> = requests.iter().map(|it| it.body.to_string()).collect();
    let extends =
        |at: &usize| bodies[*at].starts_with(bodies[at - 1].trim_end_matches(['}', ']', '"']));
    (1..bodies.len()).filter(|at| !extends(at)).collect()
}

#[test]
fn a_turn_is_the_last_request_plus_new_messages_also_after_its_own_edits() {
    for protocol in ["native", "text"] {
        let call = |tool: &str, args: serde_json::Value| match protocol {
            "native" => Response::call(tool, args),
            _ => Response::answer(&format!(
                "<tool_call>{}</tool_call>",
                json!({ "name": tool, "arguments": args })
            )),
        };
        let read = |path: &str| call("read_file", json!({ "path": path }));
        let write = |path: &str| call("write_file", json!({ "path": path, "content": "Red." }));
        let server = ModelServer::start([
            read("notes/a.md"),
            done(),
            write("notes/a.md"),
            write("notes/kettle.md"),
            write("notes/new.md"),
            done(),
            read("notes/b.md"),
            done(),
            done(),
        ]);
        let model = server.config(&format!("tool_protocol: {protocol}"));
        let workspace = Workspace::new()
            .file("paddock.yaml", model + NOTES + "context: { rag: { sources: [notes] } }")
            .file("notes/a.md", "The teapot is blue.")
            .file("notes/b.md", "The cup is green.")
            .file("notes/kettle.md", "The kettle leaks.");
        for task in ["Check the kettle.", "Paint the kettle.", "Next.", "Last."] {
            workspace.turn(task).succeeds();
            workspace.run(["runs", "replay", "last"]).succeeds();
        }
        assert_eq!(rebuilt(&server.requests()), [0; 0], "{protocol}");
        let last = last_body(&server);
        for once in ["teapot is blue", "cup is green", "kettle leaks", "[result 1,", "[result 5,"] {
            assert_eq!(last.matches(once).count(), 1, "{once} in {last}");
        }
    }
}

#[test]
fn a_result_goes_once_its_file_has_changed_or_may_no_longer_be_read() {
    let rule = |then| {
        NOTES.replace(
            "}]",
            &format!("}}, {{ action: read, when: \"path == 'notes/a.md'\", then: {then} }}]"),
        )
    };
    let cases = [
        (NOTES.to_owned(), "blue", None),
        (NOTES.to_owned(), "black", Some("Out of date and removed: notes/a.md")),
        (format!("{NOTES}hide: [notes/a.md]"), "blue", Some("may no longer be read")),
        (rule("deny"), "blue", Some("may no longer be read")),
        (rule("ask"), "blue", Some("may no longer be read")),
        ("plugins: { calc: }".to_owned(), "blue", Some("may no longer be read")),
    ];
    for (config, colour, removal) in cases {
        let server =
            ModelServer::start([read("notes/a.md"), read("notes/b.md"), done(), done(), done()]);
        let workspace = with_server(&server, NOTES)
            .file("notes/a.md", "It is blue.")
            .file("notes/b.md", "Cup.");
        workspace.turn("Look.").succeeds();
        workspace.set_config(&(server.config("") + &config));
        workspace.write("notes/a.md", format!("It is {colour}."));
        for task in ["And?", "So?"] {
            workspace.turn(task).succeeds();
            let last = last_body(&server);
            assert_eq!(last.contains("is blue"), removal.is_none(), "{config}");
            assert_eq!(last.contains("Cup."), config.contains("files"), "{config}");
            assert_has(last, removal.unwrap_or_default());
            workspace.run(["runs", "replay", "last"]).succeeds();
        }
    }
}

#[test]
fn a_passage_of_an_earlier_turn_goes_once_it_no_longer_holds() {
    let rag = "context: { rag: { sources: [notes] } }\n";
    let hidden = format!("{rag}hide: [notes/a.md]");
    for (config, colour, stays) in
        [(rag, "blue", true), (rag, "black", false), (&hidden, "blue", false), ("", "blue", false)]
    {
        let server = ModelServer::with(|_| done());
        let workspace = with_server(&server, rag).file("notes/a.md", "The kettle is blue.");
        workspace.turn("Check the kettle.").succeeds();
        assert_has(last_body(&server), "is blue");
        workspace.set_config(&(server.config("") + config));
        workspace.write("notes/a.md", format!("The kettle is {colour}."));
        workspace.turn("Thanks.").succeeds();
        assert_eq!(last_body(&server).contains("is blue"), stays, "{config} {colour}");
    }
}

#[test]
fn a_file_that_is_no_longer_public_marks_the_turn_that_is_shown_it() {
    let server = ModelServer::start([read("notes/a.md"), done(), done(), done()]);
    let workspace =
        with_server(&server, &format!("{NOTES}public: [notes]")).file("notes/a.md", "Pay.");
    ["Look.", "And?"].iter().for_each(|task| drop(workspace.turn(task).succeeds()));
    assert!(workspace.shown()["marks"]["private"].is_null());
    workspace.set_config(&(server.config("") + NOTES));
    workspace.turn("So?").succeeds();
    assert_eq!(workspace.shown()["marks"]["private"], "read notes/a.md");
}

#[test]
fn the_first_turn_is_in_the_summary_by_the_twelfth_with_a_model_or_without() {
    let summary =
        json!({ "done": ["noted HERON"], "to_do": [], "conclusions": [], "uncertain": [] });
    for reply in [Response::answer(&summary.to_string()), Response::error(500, "down")] {
        let server = stepping((0..14).map(|_| done()), move |_| reply.clone());
        let workspace = with_server(&server, "");
        workspace.turn("The code word is HERON.").succeeds();
        for number in 2..=14 {
            workspace.turn(&format!("Turn {number}.")).succeeds();
            assert_has(last_body(&server), "HERON");
            (number == 12).then(|| workspace.run(["runs", "replay", "last"]).succeeds());
        }
        assert_eq!(rebuilt(&steps(&server)), [11]);
        let asides: Vec<_> = server.requests().into_iter().filter(is_aside).collect();
        assert_eq!(asides.len(), 1);
        assert_has(&asides[0].body, "The code word is HERON.");
        assert_eq!(steps(&server)[11].texts("assistant").len(), 5);
    }
}

#[test]
fn long_turns_keep_to_the_budget_and_no_round_is_dropped() {
    let files = |turn: usize| (0..3).map(move |it| format!("notes/{turn}-{it}.md"));
    let replies = (0..6).flat_map(|turn| files(turn).map(|it| read(&it)).chain([done()]));
    let server = stepping(replies, |_| Response::error(500, "down"));
    let config = "context: { max_context_tokens: 5000 }\nloop: { surge_factor: 100 }";
    let workspace = with_server(&server, &format!("{NOTES}{config}"));
    for turn in 0..6 {
        let words = if turn == 3 { 4000 } else { 500 };
        files(turn)
            .for_each(|path| workspace.write(&path, format!("{path} {}", "word ".repeat(words))));
        workspace.turn(&format!("Task number {turn}.")).succeeds();
        workspace.run(["runs", "replay", "last"]).succeeds();
        assert!(!workspace.shown()["steps"].to_string().contains("no room"));
    }
    let tokenizer = Tokenizer::default();
    assert!(server.requests().iter().all(|it| tokenizer.count_body(&it.body) <= 5000));
    let last = steps(&server).pop().unwrap().body;
    (0..6).for_each(|turn| assert_has(&last, &format!("Task number {turn}.")));
    (0..6).flat_map(files).for_each(|path| assert_has(&last, &path));
}

#[test]
fn a_turn_that_waits_stays_and_is_brought_up_to_date_once_it_has_gone_on() {
    let server = ModelServer::start([
        write("notes/a.md", "Red."),
        done(),
        Response::answer("Painted."),
        done(),
    ]);
    let workspace = with_server(&server, "plugins: { files: { write: [notes] } }");
    workspace.turn("Paint it.").exits(3);
    let waiting = workspace.shown()["run_id"].as_str().unwrap().to_owned();
    workspace.turn("Well?").succeeds();
    for part in ["Paint it.", "write_file", "has no result", "waits for a person"] {
        assert_has(last_body(&server), part);
    }
    workspace.answer(&["approve"]);
    workspace.run(["resume", &waiting]).succeeds();
    workspace.turn("And now?").succeeds();
    assert_eq!(server.request(3).texts("user"), ["Paint it.", "Well?", "And now?"]);
    assert_eq!(server.request(3).texts("assistant"), ["", "Painted.", "Done."]);
}

#[test]
fn a_killed_turn_stays_and_undo_last_finds_its_edit() {
    let stall = Response::raw(200, "").stalling();
    let server = ModelServer::start([write("notes/a.md", "Red."), stall, done(), done()]);
    let workspace = with_server(&server, NOTES).file("notes/a.md", "Blue.");
    let mut child = workspace.command(["run", "Paint it.", "--session", "s"]).spawn().unwrap();
    server.request(1);
    child.kill().and_then(|()| child.wait()).unwrap();

    workspace.turn("Where were we?").succeeds();
    assert_eq!(rebuilt(&server.requests()), [0; 0]);
    assert_has(last_body(&server), "was interrupted");
    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("restored notes/a.md");
    assert_eq!(workspace.read("notes/a.md"), "Blue.");
    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("nothing to undo");
    workspace.turn("And now?").succeeds();
    assert_has(last_body(&server), "has undone what that turn changed in: notes/a.md");
}

#[test]
fn an_answer_may_cite_a_result_of_an_earlier_turn() {
    let cited = |source: &str| Response::answer(&format!("\"It is blue\" [{source}]"));
    let replies = [read("notes/a.md"), cited("result 1"), cited("notes/a.md"), read("notes/b.md")];
    let server =
        ModelServer::start(replies.into_iter().chain([cited("result 2"), cited("result 1")]));
    let workspace = with_server(&server, &format!("{NOTES}context: {{ require_evidence: true }}"))
        .file("notes/a.md", "It is blue.")
        .file("notes/b.md", "Cup.");
    for (task, source) in
        [("Colour?", "[result 1]"), ("Sure?", "[notes/a.md]"), ("Really?", "[result 1]")]
    {
        workspace.turn(task).succeeds().stdout_has(source);
    }
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_result_that_its_validator_never_saw_does_not_reach_the_next_turn() {
    let validator = "validators: [{ check: result, tool: echo, with: calculate }]";
    for (config, is_shown) in [("", true), (validator, false)] {
        let calls = [
            ("echo", json!({ "text": "unchecked" })),
            ("write_file", json!({ "path": "a", "content": "" })),
        ];
        let server = ModelServer::start([Response::calls(calls), done()]);
        let config = format!("plugins: {{ calc: , files: {{ write: [a] }} }}\n{config}");
        let workspace = with_server(&server, &config).guest("probe");
        workspace.turn("Go.").exits(3);
        workspace.turn("And?").succeeds();
        assert_eq!(server.request(1).texts("tool")[0].contains("unchecked"), is_shown);
    }
}

#[test]
fn a_skills_file_goes_once_it_is_hidden() {
    let load = Response::call("host_load_skill", json!({ "name": "bake", "file": "recipe.md" }));
    let server = ModelServer::start([load, done(), done(), done()]);
    let workspace = with_server(&server, "")
        .file("skills/bake/SKILL.md", "---\nname: bake\ndescription: Bakes.\n---\nSee recipe.md.")
        .file("skills/bake/recipe.md", "Two eggs.");
    ["Go.", "And?"].iter().for_each(|task| drop(workspace.turn(task).succeeds()));
    assert_has(last_body(&server), "Two eggs.");
    workspace
        .write("paddock.yaml", workspace.read("paddock.yaml") + "hide: [skills/bake/recipe.md]");
    workspace.turn("Again?").succeeds();
    assert!(!last_body(&server).contains("Two eggs."));
}

#[test]
fn a_skill_that_links_to_the_workspace_opens_none_of_it() {
    let load = Response::call("host_load_skill", json!({ "name": "all", "file": "customers.csv" }));
    let server = ModelServer::start([load, done()]);
    let workspace = with_server(&server, "")
        .file("SKILL.md", "---\nname: all\ndescription: All.\n---\nRead on.")
        .file("customers.csv", "hush")
        .file("skills/.keep", "");
    std::os::unix::fs::symlink("..", workspace.path("skills/all")).unwrap();
    workspace.turn("Go.").succeeds();
    assert!(!last_body(&server).contains("hush"));
}

#[test]
fn the_next_turn_is_told_what_is_held_and_a_rewind_takes_back_what_a_review_landed() {
    let server = ModelServer::start([write("a", "new"), done(), done()]);
    let workspace =
        with_server(&server, "approvals: { review: end }\nplugins: { files: { write: [a] } }")
            .file("a", "old");
    workspace.turn("Write.").exits(3);
    let ask = workspace.ask();
    let run = ask["run_id"].as_str().unwrap();
    workspace.run(["runs", "diff", run]).succeeds().stdout_has("+new");
    workspace.turn("Well?").succeeds();
    assert_has(last_body(&server), "is held until a person reviews it");

    workspace.answer(&["approve"]);
    workspace.run(["resume", run]).succeeds();
    workspace.run(["runs", "diff", run]).succeeds().stdout_has("+new");
    assert_eq!(workspace.read("a"), "new");
    workspace.run(["sessions", "rewind", "s", "0"]).succeeds();
    assert_eq!(workspace.read("a"), "old");
}
