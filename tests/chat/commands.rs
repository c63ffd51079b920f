//! The slash commands.

use super::{FILES, Person, agreeable, piped, workspace, write};
use crate::model_server::Response;
use crate::runs::{assert_has, stepping};

/// A chat in which each of two turns has written a file.
fn after_two_turns() -> (crate::model_server::ModelServer, crate::support::Workspace, Person) {
    let done = || Response::answer("Done.");
    let replies = [write("a.md", "one\n"), done(), write("b.md", "two\nthree\n"), done(), done()];
    let summary = r#"{"done":["wrote two files"],"to_do":[],"conclusions":[],"uncertain":[]}"#;
    let server = stepping(replies, move |_| Response::answer(summary));
    let config = format!("{FILES}rules: [{{ action: write, then: allow }}]");
    let workspace = workspace(&server, &config).env("NO_COLOR", "1");
    let mut person = Person::at(&workspace);
    person.types("First.\r").waits();
    person.types("Second.\r").waits();
    (server, workspace, person)
}

fn output_of(person: &mut Person, command: &str, last_words: &str) -> String {
    person.types(command).types("\r").sees(last_words) + &person.sees("> ")
}

#[test]
fn diff_shows_every_turn_and_undo_goes_back_one_at_a_time() {
    let (_server, workspace, mut person) = after_two_turns();
    assert_has(output_of(&mut person, "/diff", "+three"), "2 paths  +3 -0");
    output_of(&mut person, "/undo", "removed b.md");
    assert!(workspace.has("a.md") && !workspace.has("b.md"));
    output_of(&mut person, "/undo", "removed a.md");
    output_of(&mut person, "/undo", "nothing to undo");
    output_of(&mut person, "/diff", "has changed no file");
}

#[test]
fn rewind_lists_the_turns_and_restores_files_and_conversation() {
    let (server, workspace, mut person) = after_two_turns();
    assert_has(output_of(&mut person, "/rewind", "/rewind N"), "Second.");
    output_of(&mut person, "/rewind last", "the number of the last turn");
    output_of(&mut person, "/rewind 1", "b.md");
    assert!(workspace.has("a.md") && !workspace.has("b.md"));
    person.types("Third.\r").waits();
    assert_eq!(server.request(4).texts("user"), ["First.", "Third."]);
}

#[test]
fn compact_replaces_the_turns_with_a_summary() {
    let (server, _workspace, mut person) = after_two_turns();
    output_of(&mut person, "/compact", "summarised ");
    person.types("Third.\r").waits();
    let request = server.requests().pop().unwrap();
    assert_has(&request.body, "wrote two files");
    assert!(request.messages("tool").is_empty());
}

#[test]
fn model_tools_cost_and_new_work_through_a_pipe_too() {
    let server = agreeable();
    let lines = "/help\n/tools\nOne.\n/model other\nTwo.\n/cost\n/new\n/cost\nThree.\n";
    let outcome = piped(&workspace(&server, "plugins: { calc: }"), lines).succeeds();
    for part in ["/rewind [TURN]", "calculate", "2 turns, 1010 tokens", "0 turns, 0 tokens"] {
        assert_has(&outcome.stdout, part);
    }
    let models = [0, 1, 2].map(|number| server.request(number).body["model"].clone());
    assert_eq!(models, ["test-model", "other", "other"]);
    assert_eq!(server.request(2).texts("user"), ["Three."]);
}

#[test]
fn a_mistyped_command_at_a_terminal_costs_no_turn() {
    let server = agreeable();
    Person::at(&workspace(&server, "")).types("/hlep\r").sees("there is no command /hlep");
    assert!(server.requests().is_empty());
}

#[test]
fn the_name_of_a_skill_is_no_mistyped_command() {
    let server = agreeable();
    let skill = "---\nname: linear\ndescription: Files tickets.\n---\nName the team first.\n";
    let workspace = workspace(&server, "").file("skills/linear/SKILL.md", skill);
    Person::at(&workspace).types("/linear\r").waits();
    assert_has(&server.request(0).body, "Name the team first.");
}

#[test]
fn a_chat_that_is_continued_says_which_it_is() {
    let server = agreeable();
    let workspace = workspace(&server, "");
    piped(&workspace, "One.\nTwo.\n").succeeds();
    Person(workspace.terminal(["chat", "--continue"])).sees("Going on with \"One.\" (2 turns).");
}

#[test]
fn the_banner_and_the_help_fit_80_columns() {
    let server = agreeable();
    let workspace = workspace(&server, "").env("NO_COLOR", "1");
    let mut person = Person(workspace.terminal(["chat"]));
    let banner = person.sees("> ");
    person.types("/help\r").sees("Show this list");
    for line in (banner + "\n" + &person.sees("> ")).lines() {
        assert!(line.trim_end().len() < 80, "{line:?}");
    }
}
