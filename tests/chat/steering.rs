//! Typing during a turn.

use serde_json::json;

use super::{ASK, FILES, Person, last_said, puppet, workspace, write};
use crate::model_server::Response;
use crate::runs::assert_has;

fn calculation() -> Response {
    Response::call("calculate", json!({ "expression": "6*7" }))
}

#[test]
fn a_line_reaches_the_next_step_and_is_on_record() {
    let (server, replies) = puppet();
    let config = "plugins: { calc: , files: { read: ['**'] } }";
    let workspace = workspace(&server, config).file("a.md", "pears");
    let mut person = Person::at(&workspace);
    person.types("Count.\r");
    server.request(0);
    person.types("In French, as in @a.md\r").sees("at the next step");
    for reply in [calculation(), Response::answer("Quarante-deux."), Response::answer("Oui.")] {
        replies.send(reply).unwrap();
    }
    person.waits();
    assert_has(last_said(&server, 1), "In French, as in @a.md");
    assert_has(last_said(&server, 1), "pears");
    assert_eq!(workspace.shown()["steps"][0]["steering"], json!(["In French, as in @a.md"]));
    workspace.run(["runs", "replay", "last"]).succeeds();

    person.types("Sure?\r").waits();
    assert_has(&server.request(2).body, "In French");
}

#[test]
fn rules_count_a_typed_line_as_the_users_words_and_an_attachment_as_not() {
    let (server, replies) = puppet();
    let config = "plugins: { calc: , files: { read: ['**'] } }
rules: [{ action: call, when: \"tool == 'calculate' && !from_user(args.expression)\", then: deny }]";
    let workspace = workspace(&server, config).file("a.md", "6*7");
    let mut person = Person::at(&workspace);
    person.types("Work out @a.md\r");
    replies.send(calculation()).unwrap();
    server.request(1);
    person.types("Try 8*9 instead\r").sees("at the next step");
    replies.send(Response::call("list_files", json!({}))).unwrap();
    replies.send(Response::call("calculate", json!({ "expression": "8*9" }))).unwrap();
    replies.send(Response::answer("72")).unwrap();
    person.waits();
    assert_eq!(crate::runs::column(&workspace.shown()["calls"], "status"), ["denied", "ok", "ok"]);
}

#[test]
fn what_is_being_typed_never_answers_an_ask() {
    let (server, replies) = puppet();
    let workspace = workspace(&server, FILES);
    let mut person = Person::at(&workspace);
    person.types("Write.\r");
    server.request(0);
    person.types("do it toda").sees("do it toda");
    replies.send(write("a.md", "x")).unwrap();
    person.sees("once your line is sent");
    person.types("y\ry\r").sees(ASK);
    assert!(!workspace.has("a.md"));

    replies.send(Response::answer("Fine.")).unwrap();
    person.types("n\r").waits();
    assert!(!workspace.has("a.md"));
    assert_eq!(last_said(&server, 1), "do it today\n\ny");
}

#[test]
fn what_the_turn_did_not_take_comes_next_in_order() {
    let (server, replies) = puppet();
    let workspace = workspace(&server, "");
    let mut person = Person::at(&workspace);
    person.types("One.\r");
    server.request(0);
    person.types("Two.\r/new\rThree.\rFo").sees(" Fo");
    (0..4).for_each(|_| replies.send(Response::answer("Noted.")).unwrap());
    person.sees("> Fo");
    person.types("ur.\r").waits();
    assert_eq!(server.request(1).texts("user"), ["One.", "Two."]);
    assert_eq!(server.request(3).texts("user"), ["Three.", "Four."]);
}

#[test]
fn ctrl_c_stops_the_turn_and_keeps_the_chat_and_what_was_typed() {
    let (server, replies) = puppet();
    let workspace = workspace(&server, FILES);
    let mut person = Person::at(&workspace);
    let opening = json!({ "choices": [{ "index": 0, "delta": { "content": "Once upon" } }] });
    replies.send(Response::events([opening]).stalling()).unwrap();
    person.types("Tell a story.\r").sees("Once upon");
    person.types("Write it\r").sees("at the next step");
    person.types("\x03").sees("cancelled");
    person.sees("> Write it");

    replies.send(write("a.md", "x")).unwrap();
    person.types(" down.\r").sees(ASK);
    assert_has(last_said(&server, 1), "Write it down.");
    person.types("\x03").sees("cancelled");
    person.sees("> ");
    replies.send(Response::answer("Here.")).unwrap();
    person.types("y\r").waits();
    assert!(!workspace.has("a.md"));
}

#[test]
fn ctrl_c_asks_about_what_is_held_and_a_comment_sets_the_agent_to_work_again() {
    let (server, replies) = puppet();
    let workspace = workspace(&server, &format!("{FILES}approvals: {{ review: end }}"));
    let mut person = Person::at(&workspace);
    replies.send(write("a.md", "x")).unwrap();
    replies.send(Response::events([]).stalling()).unwrap();
    person.types("Write.\r");
    server.request(1);
    person.types("\x03").sees(ASK);
    person.types("c\r").sees("omment");
    person.types("Use y.\r");
    assert_has(last_said(&server, 2), "Use y.");
    replies.send(write("a.md", "y")).unwrap();
    replies.send(Response::answer("Done.")).unwrap();
    person.sees(ASK);
    person.types("y\r").waits();
    assert_eq!(workspace.read("a.md"), "y");
}
