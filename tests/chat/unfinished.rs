//! Turns that wait or were stopped.

use serde_json::json;

use super::{ASK, FILES, PROMPT, Person, puppet, workspace, write};
use crate::model_server::{ModelServer, Response};
use crate::runs::assert_has;

#[test]
fn a_review_that_is_left_for_later_is_pointed_out_and_asked_again() {
    let done = || Response::answer("Done.");
    let server = ModelServer::start([write("a.md", "x"), done(), done()]);
    let workspace = workspace(&server, &format!("{FILES}approvals: {{ review: end }}"));
    let mut person = Person::at(&workspace);
    person.types("/resume\r").sees("no turn waits");
    person.sees(PROMPT);
    person.types("Write.\r").sees(ASK);
    let advice = person.types("l\r").sees("/resume asks again");
    assert!(!advice.contains("paddock "), "{advice}");

    let held = "Turn 1 holds changes to a.md, which have not landed.";
    for (line, reply) in [("/diff\r", held), ("/undo\r", "are held"), ("Well?\r", held)] {
        person.sees(PROMPT);
        person.types(line).sees(reply);
    }
    person.waits();
    assert!(!workspace.has("a.md"));
    person.types("/resume\r").sees(ASK);
    person.types("y\r").waits();
    assert_eq!(workspace.read("a.md"), "x");
}

#[test]
fn after_ctrl_c_the_review_says_so_and_the_chat_says_what_landed() {
    let (server, replies) = puppet();
    let workspace = workspace(&server, &format!("{FILES}approvals: {{ review: end }}"));
    let mut person = Person::at(&workspace);
    let opening = json!({ "choices": [{ "index": 0, "delta": { "content": "Once upon" } }] });
    replies.send(write("a.md", "x")).unwrap();
    replies.send(Response::events([opening]).stalling()).unwrap();
    person.types("Write.\r").sees("Once upon");
    person.types("\x03").sees("Stopping");
    let below = person.sees(ASK);
    assert!(!below.contains("Once upon"), "{below:?}");
    assert_has(below, "Why you are asked: this run was cancelled");
    person.types("y\r").sees("The changes to a.md have landed.");
    person.sees(PROMPT);

    replies.send(Response::answer("The end.")).unwrap();
    person.types("/resume 1\r").sees("The end.");
    person.waits();
}
