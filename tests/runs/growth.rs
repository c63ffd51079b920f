//! Between two compactions, each request is the one before it plus new messages.

use std::sync::{Arc, OnceLock};

use super::*;
use crate::vendors::{Move, Player, read, shared_start, workspace, write};

const RAG: &str = "rag: { sources: [notes] }";

/// Plays `moves`, and shows `meanwhile` the number of each request before it answers.
fn playing(
    moves: impl IntoIterator<Item = Move>,
    meanwhile: impl Fn(usize) + Send + Sync + 'static,
) -> ModelServer {
    let (player, count) = (Player::new(moves), std::sync::Mutex::new(0..));
    ModelServer::with(move |request| {
        meanwhile(count.lock().unwrap().next().unwrap());
        match player.next(request) {
            Move::Say(text) => Response::answer(text),
            Move::Call(name, args) => Response::call(name, args),
        }
    })
}

fn sum(number: usize) -> Move {
    Move::Call("calculate", json!({ "expression": format!("{number}+1") }))
}

/// The numbers of the requests that are more than the one before plus new messages.
fn compactions(server: &ModelServer) -> Vec<usize> {
    let bodies: Vec<_> = server.requests().iter().map(|it| it.body.to_string()).collect();
    let extends =
        |at: &usize| bodies[*at].starts_with(bodies[at - 1].trim_end_matches(['}', ']', '"']));
    (1..bodies.len()).filter(|at| !extends(at)).collect()
}

#[test]
fn in_a_hundred_steps_nearly_every_byte_repeats_the_request_before() {
    let note = |it: usize, step: usize| {
        format!("Kettle {it}, as of step {step}. {}", "It boils. ".repeat(60))
    };
    let moves = (0..99).map(|step| {
        let path = format!("notes/{}.md", step / 3 % 12);
        match step % 3 {
            0 => read(&path),
            1 => write(&path, &note(step / 3 % 12, step)),
            _ => sum(step),
        }
    });
    let server = playing(moves, |_| {});
    let workspace = workspace(&server, "", &format!("context: {{ {RAG} }}"));
    (0..12).for_each(|it| workspace.write(&format!("notes/{it}.md"), note(it, 0)));
    workspace.task("Look after each kettle.").succeeds();

    let (run, requests) = (workspace.shown(), server.requests());
    let bodies: Vec<_> = requests.iter().map(|it| it.body.to_string()).collect();
    let repeated: usize = bodies.windows(2).map(|pair| shared_start(&pair[0], &pair[1])).sum();
    let share = repeated as f64 / bodies.iter().map(String::len).sum::<usize>() as f64;
    println!("{share:.3} of all bytes repeat; compactions at {:?}", compactions(&server));
    assert!(share >= 0.95, "{share}");

    let summaries: Vec<_> = (1..requests.len()).filter(|at| is_aside(&requests[at - 1])).collect();
    assert!(!summaries.is_empty() && compactions(&server) == summaries);
    assert_eq!(run["steps"].as_array().unwrap().len(), 100);
    assert!(bodies[0].contains("<reference") && !bodies.concat().contains("Conflict"));
    assert_has(bodies.last().unwrap(), "call Bo");
    let tokenizer = paddock_agent::model::Tokenizer::default();
    let budget = run["steps"][0]["budget"].as_u64().unwrap() as usize;
    assert!(requests.iter().all(|it| tokenizer.count_body(&it.body) <= budget));
    workspace.run(["runs", "replay", "last"]).succeeds().stdout_has("100 requests");
}

#[test]
fn the_runs_own_edits_moves_and_deletions_rewrite_nothing() {
    let moves = [
        read("notes/a.md"),
        read("notes/b.md"),
        write("notes/a.md", "The kettle is red."),
        write("notes/a.md", "The kettle is green."),
        Move::Call("move_file", json!({ "from": "notes/b.md", "to": "notes/d.md" })),
        Move::Call("delete_file", json!({ "path": "notes/c.md" })),
        read("notes/a.md"),
    ];
    for protocol in ["native", "text"] {
        let server = playing(moves.clone(), |_| {});
        let workspace = workspace(
            &server,
            &format!("tool_protocol: {protocol}"),
            &format!("context: {{ {RAG} }}"),
        );
        for name in ["a", "b", "c"] {
            workspace.write(&format!("notes/{name}.md"), format!("Kettle {name} is blue."));
        }
        assert_eq!(workspace.task("Paint the kettle.").succeeds().statuses(), ["ok"; 7]);
        assert_eq!(compactions(&server), [0; 0], "{protocol}");
        assert_has(&server.request(7).body, "The kettle is green.");
        assert_eq!(workspace.shown()["host_calls"], json!([]));
    }
}

#[test]
fn someone_elses_edit_after_the_runs_own_is_one_compaction() {
    let file = Arc::new(OnceLock::new());
    let theirs = Arc::clone(&file);
    let moves =
        [read("notes/a.md"), write("notes/a.md", "The kettle is red."), sum(1), sum(2), sum(3)];
    let server = playing(moves, move |number| {
        if number == 3 {
            std::fs::write(theirs.get().unwrap(), "The kettle is black now.").unwrap();
        }
    });
    let workspace = workspace(&server, "", &format!("context: {{ {RAG} }}"))
        .file("notes/a.md", "The kettle is blue.");
    file.set(workspace.path("notes/a.md")).unwrap();
    workspace.task("Paint the kettle.").succeeds();

    assert_eq!(compactions(&server), [4]);
    let last = server.request(5).body.to_string();
    assert!(last.contains("Conflict") && last.contains("black now") && !last.contains("is blue"));
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn a_new_file_that_matches_the_task_is_added_at_the_end() {
    let file = Arc::new(OnceLock::new());
    let theirs = Arc::clone(&file);
    let server = playing((0..3).map(sum), move |number| {
        if number == 1 {
            std::fs::write(theirs.get().unwrap(), "The kettle leaks.").unwrap();
        }
    });
    let workspace = workspace(&server, "", &format!("context: {{ {RAG} }}"))
        .file("notes/a.md", "The kettle is blue.");
    file.set(workspace.path("notes/b.md")).unwrap();
    workspace.task("Check the kettle.").succeeds();
    assert_eq!(compactions(&server), [0; 0]);
    let last = server.request(3).body.to_string();
    assert_eq!(["is blue", "leaks"].map(|text| last.matches(text).count()), [1, 1]);
}

#[test]
fn a_cut_result_stays_as_it_was_cut_and_its_marker_leads_to_the_missing_text() {
    let text: String = (0..4000).map(|it| format!("{it}é ")).collect();
    let config = "context: { max_context_tokens: 6000 }";
    let server = ModelServer::with(|request| match request.texts("tool")[..] {
        [] => Response::call("calculate", json!({ "expression": "1+1" })),
        [_] => Response::call("read_file", json!({ "path": "notes/a.md" })),
        [_, cut] => {
            let args =
                cut.split_once("host_read_result with ").unwrap().1.split_once(" …]").unwrap().0;
            Response::call("host_read_result", serde_json::from_str(args).unwrap())
        }
        _ => Response::answer("Done."),
    });
    let workspace = workspace(&server, "", config).file("notes/a.md", &text);
    workspace.task("Read it.").succeeds();
    assert_eq!(compactions(&server), [2], "only the pager's arrival changes the start");

    let last = server.request(3);
    let [_, cut, page] = last.texts("tool")[..] else { panic!() };
    let (head, page) =
        (cut.split_once("\n[… ").unwrap().0, page.rsplit_once("\n(Characters").unwrap().0);
    assert!(workspace.observations()[1].starts_with(&format!("{head}{page}")) && !page.is_empty());
    assert_has(cut, &format!("from {} to ", head.chars().count()));
}

#[test]
fn the_defaults_let_sixty_steps_finish_and_still_stop_a_model_that_circles() {
    let server = playing((0..60).map(sum), |_| {});
    assert_eq!(workspace(&server, "", "").task("Add.").succeeds().statuses(), ["ok"; 60]);

    let server = playing((0..60).map(|_| sum(1)), |_| {});
    workspace(&server, "", "").task("Add.").stdout_has("kept repeating");
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn the_system_prompt_names_the_workspace_and_the_grants_and_nothing_hidden() {
    let server = playing([], |_| {});
    let config = r#"
        project: kettles
        hide: ["notes/pay.md"]
        plugins:
          files: { read: ["docs/**", notes/pay.md, "*.txt"], write: ["notes/**"] }
          fetch: { http: ["POST https://hooks.example/T0KEN"] }
    "#;
    let workspace = with_server(&server, config);
    workspace.task("Go.").succeeds();
    let request = server.request(0);
    let system = request.texts("system")[0];
    for part in [
        "\"kettles\"",
        "read: *.txt, docs/**, notes/**.",
        "write: notes/**.",
        "hooks.example",
        "are data",
        "refused",
        "Today is",
    ] {
        assert_has(system, part);
    }
    let root = workspace.path("").display().to_string();
    assert!(!["T0KEN", "pay.md", root.trim_end_matches('/')].iter().any(|it| system.contains(it)));
}

#[test]
fn a_passage_goes_once_policy_no_longer_lets_it_be_read() {
    for change in [
        "rules: [{ action: read, when: \"path == 'notes/a.md'\", then: deny }]",
        "hide: [notes/a.md]",
        "",
    ] {
        let server = playing([write("notes/c.md", "Hello.")], |_| {});
        let config = format!(
            "{}context: {{ {RAG} }}\nplugins: {{ files: {{ write: [notes] }} }}\n",
            server.config("")
        );
        let workspace = Workspace::new().config(&config).file("notes/a.md", "The kettle is blue.");
        workspace.write("notes/b.md", "The kettle leaks.");
        workspace.task("Check the kettle.").exits(3);
        workspace.answer(&["approve"]);
        workspace.set_config(&(config + change));
        workspace.resume().succeeds();

        let last = server.request(1).body.to_string();
        assert_has(&server.request(0).body, "is blue");
        assert_eq!(
            (last.contains("is blue"), last.contains("leaks")),
            (change.is_empty(), true),
            "{change}"
        );
    }
}

#[test]
fn a_move_does_not_hide_someone_elses_edit() {
    let file = Arc::new(OnceLock::new());
    let theirs = Arc::clone(&file);
    let moving = Move::Call("move_file", json!({ "from": "notes/a.md", "to": "notes/b.md" }));
    let server = playing([moving], move |number| {
        if number == 0 {
            std::fs::write(theirs.get().unwrap(), "The kettle is black now.").unwrap();
        }
    });
    let workspace = workspace(&server, "", &format!("context: {{ {RAG} }}"))
        .file("notes/a.md", "The kettle is blue.");
    file.set(workspace.path("notes/a.md")).unwrap();
    workspace.task("File the kettle.").succeeds();
    let last = server.request(1).body.to_string();
    assert!(last.contains("Conflict") && !last.contains("is blue"));
}
