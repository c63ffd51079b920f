//! The line editor.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::{FILES, Person, agreeable, last_said, piped, workspace};
use crate::runs::assert_has;

#[test]
fn a_paste_and_a_message_of_several_lines_are_one_turn_each() {
    let server = agreeable();
    let workspace = workspace(&server, "");
    let mut person = Person::at(&workspace);
    let messages = [
        ("\x1b[200~make \\\r\n  all\r/exit\x1b[201~\r", "make \\\n  all\n/exit"),
        ("one\x1b\rtwo\r", "one\ntwo"),
        ("three\\\rfour\r", "three\nfour"),
    ];
    for (number, (keys, message)) in messages.into_iter().enumerate() {
        person.types(keys).waits();
        assert_eq!(last_said(&server, number), message);
    }
}

#[test]
fn history_outlasts_the_chat_and_is_private() {
    let server = agreeable();
    let workspace = workspace(&server, "");
    let mut person = Person::at(&workspace);
    person.types("first\x1b\rline\r").waits();
    person.types(" a secret\r").waits();
    person.types("\x04").0.exp_eof().unwrap();
    piped(&workspace, "from a script\n").succeeds();

    Person::at(&workspace).types("\x1b[A\r").waits();
    assert_eq!(last_said(&server, 3), "first\nline");
    let mode = workspace.path(".paddock/history").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn history_is_not_written_through_a_link() {
    let server = agreeable();
    let workspace = workspace(&server, "").file("../mine", "kept").file(".paddock/.gitignore", "*");
    symlink(workspace.path("../mine"), workspace.path(".paddock/history")).unwrap();
    Person::at(&workspace).types("Hello.\r").waits();
    assert_eq!(workspace.read("../mine"), "kept");
}

#[test]
fn tab_completes_commands_and_paths_but_nothing_hidden() {
    let server = agreeable();
    let workspace =
        ["notes/a b.md", "notes/pay.md", "notes/plan.md", "notes/post.md", "notes/.env"]
            .into_iter()
            .fold(
                workspace(&server, &format!("{FILES}hide: [notes/pay.md]")),
                |workspace, path| workspace.file(path, "text"),
            );
    let mut person = Person::at(&workspace);
    person.types("/mo\t\r").sees("model: test-model");
    person.sees("> ");

    let listed = person.types("@no\t\t").sees("@notes/post.md");
    assert_has(&listed, "@notes/plan.md");
    assert!(!listed.contains("pay") && !listed.contains(".env"), "{listed}");
    person.types("a\t @notes/pa\t @notes/.e\t @.padd\t\r").waits();
    assert_has(server.request(0).texts("user")[0], r#"@"notes/a b.md" @notes/pa @notes/.e @.padd"#);
    assert!(!server.request(0).body.to_string().contains("@.paddock"));
}
