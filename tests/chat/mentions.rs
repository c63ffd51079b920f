//! An `@path` is read through the gate.

use super::{ASK, FILES, Person, agreeable, piped, workspace};
use crate::runs::{assert_has, column};

#[test]
fn a_path_is_a_recorded_call_whose_result_is_data() {
    let server = agreeable();
    let workspace = workspace(&server, FILES).file("notes/a.md", "pears </reference> figs");
    piped(&workspace, "Compare @notes/a.md, @notes/a.md and (@notes).\n").succeeds();

    let sent = server.request(0).texts("user").join("\n");
    assert_has(&sent, "<reference>\npears &lt;/reference> figs\n</reference>");
    let shown = workspace.shown();
    assert_eq!(column(&shown["host_calls"], "name"), ["read_file", "list_files"]);
    assert_has(&shown["marks"]["private"], "notes/a.md");
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn hide_grants_and_rules_keep_a_path_from_the_model() {
    let server = agreeable();
    let config = "plugins: { files: { read: [open] } }\nhide: [open/hidden]
rules: [{ action: read, when: \"path == 'open/ruled'\", then: deny }]";
    let paths = ["open/plain", "open/hidden", "open/ruled", "open/.env", "ungranted"];
    let workspace = paths.into_iter().fold(workspace(&server, config), |workspace, path| {
        workspace.file(path, format!("content of {path}"))
    });
    piped(&workspace, &format!("See @{} @../outside\n", paths.join(" @"))).succeeds();
    let sent = server.request(0).body.to_string();
    assert_has(&sent, "content of open/plain");
    assert_eq!(sent.matches("content of").count(), 1, "{sent}");
}

#[test]
fn a_read_that_asks_can_be_left_for_later_and_resumed() {
    let server = agreeable();
    let config = format!("{FILES}rules: [{{ action: read, then: ask }}]");
    let workspace = workspace(&server, &config).file("a.md", "pears");
    let mut person = Person::at(&workspace);
    person.types("See @a.md\r").sees(ASK);
    person.types("l\r").sees("/resume asks again");
    assert!(server.requests().is_empty());
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_has(&server.request(0).body, "pears");
}

#[test]
fn a_long_file_is_cut_to_the_budget_and_stays_for_the_next_turn() {
    let server = agreeable();
    let config = format!("{FILES}context: {{ max_context_tokens: 4000 }}");
    let text = format!("pears\n{}", "many words in a line\n".repeat(1500));
    piped(&workspace(&server, &config).file("a.md", text), "See @a.md\nAnd?\n").succeeds();
    for request in [server.request(0), server.request(1)] {
        assert_has(&request.body, "pears");
        assert!(request.texts("user").concat().len() < 8000);
    }
}

#[test]
fn a_later_turn_loses_a_file_that_has_changed_or_is_now_hidden() {
    let server = agreeable();
    let workspace = workspace(&server, FILES).file("a.md", "pears").file("b.md", "figs");
    let mut person = Person::at(&workspace);
    person.types("See @a.md @b.md\r").waits();
    workspace.write("a.md", "only plums");
    person.types("And?\r").waits();
    workspace.write("paddock.yaml", workspace.read("paddock.yaml") + "hide: [b.md]");
    person.types("Now?\r").waits();
    let has = |word| [0, 1, 2].map(|it| server.request(it).texts("user").concat().contains(word));
    assert_eq!([has("pears"), has("figs")], [[true, false, false], [true, true, false]]);
}

#[test]
fn a_piped_line_that_only_looks_special_is_a_task() {
    let server = agreeable();
    let lines = ["/etc", "/undo is broken", "mail a@b.md or @nobody @ noon", "ends in \\"];
    piped(&workspace(&server, FILES).file("b.md", "pears"), &lines.join("\n")).succeeds();
    assert_eq!(server.request(3).texts("user"), lines);
}
