//! Summaries, and results that are too long.

use paddock_agent::model::Tokenizer;
use serde_json::json;

use super::{assert_has, get, is_aside, ops, stepping, steps, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::site::Site;

const SMALL: &str = "context: { max_context_tokens: 3000 }\nloop: { max_iterations: 600 }\n";

fn echo(n: usize) -> Response {
    Response::call("echo", json!({ "text": format!("round {n}; {}", "filler ".repeat(60)) }))
        .usage(2000, 10)
}

fn summary(to_do: &[&str]) -> Response {
    let summary = json!({ "done": ["some rounds"], "to_do": to_do, "conclusions": ["it echoes"], "uncertain": ["why"] });
    Response::answer(&summary.to_string()).usage(700, 30)
}

#[test]
fn older_rounds_become_a_summary_that_loses_no_to_do_and_the_last_five_stay_whole() {
    let forgetful = |request: &crate::model_server::Request| {
        summary(if request.texts("user")[0].contains("<summary") {
            &[]
        } else {
            &["call the supplier"]
        })
    };
    let server =
        stepping((0..20).map(echo).chain([Response::answer("Done.").usage(2000, 10)]), forgetful);
    let workspace = with_server(&server, SMALL).guest("probe");
    let report = workspace.task("Echo.").succeeds().json();

    let asides = server.requests().into_iter().filter(is_aside).count();
    assert!((2..=5).contains(&asides), "{asides} summaries");
    assert_eq!(report["estimated_tokens"], 21 * 2010 + asides * 730);
    let last = steps(&server).pop().unwrap();
    let results = last.texts("tool");
    assert!(
        results.len() < 10
            && results[results.len() - 5].starts_with("round 15;")
            && !last.body.to_string().contains("round 0;")
    );
    assert_has(
        last.texts("user")[0],
        "Done:\n- some rounds\nTo do:\n- call the supplier\nConclusions:\n- it echoes\nUncertain:\n- why",
    );
    assert_has(&workspace.observations()[0], "round 0;");
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn a_summary_request_keeps_to_the_budget_and_its_failure_needs_no_model() {
    let failures = [
        Response::error(400, "maximum context length exceeded"),
        Response::answer("I would rather chat."),
    ];
    for failure in failures {
        let long = |n: usize| {
            Response::call(
                "run",
                ops(json!([{ "op": "return", "text": format!("{n} "), "n": 30_000 }])),
            )
        };
        let server =
            stepping((0..8).map(long).chain([Response::answer("Done.")]), move |_| failure.clone());
        with_server(&server, SMALL)
            .guest("probe")
            .task("Echo.")
            .succeeds()
            .stderr_has("without the model");
        let tokenizer = Tokenizer::default();
        assert!(
            server.requests().iter().all(|request| tokenizer.count_body(&request.body) <= 3000)
        );
        assert_has(steps(&server)[8].texts("user")[0], "Done:\n- run {");
    }
}

#[test]
fn a_long_run_stays_within_its_budget_and_keeps_every_to_do() {
    let step = |n: usize| {
        let text =
            if n.is_multiple_of(25) { format!("TODO: check batch {n}") } else { String::new() };
        json!({ "text": text, "calls": [{ "tool": "calculate", "args": { "expression": format!("{n} + 1") } }] })
    };
    let replies: Vec<_> = (0..200).map(step).chain([json!("Done.")]).collect();
    let workspace = with_script(replies.into(), &format!("plugins: {{ calc: }}\n{SMALL}"));
    workspace.task("Count.").succeeds();
    assert!(
        workspace.shown()["steps"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["tokens"]["input"].as_u64().unwrap() <= 3000)
    );
    let last = workspace.run(["runs", "show", "last", "--step", "201"]).stdout;
    (0..200).step_by(25).for_each(|n| assert_has(&last, &format!("check batch {n}")));
}

#[test]
fn a_summary_and_the_marks_under_it_carry_into_later_turns() {
    let site = Site::start();
    let answers =
        (0..8).map(|n| Response::answer(&format!("answer {n} {}", "filler ".repeat(350))));
    let first = Response::call("run", ops(json!([{ "op": "read", "path": "pay.md" }])));
    let last = Response::call("run", ops(json!([get(&site.url("/"))])));
    let server =
        stepping([first].into_iter().chain(answers).chain([last]), |_| summary(&["book the room"]));
    let config =
        format!("{SMALL}plugins: {{ probe: {{ read: [pay.md], http: [{}] }} }}", site.grant());
    let workspace = with_server(&server, &config).guest("probe").file("pay.md", "90,000");
    for n in 0..8 {
        workspace.run(["run", &format!("turn {n}"), "--session", "s"]).succeeds();
    }
    workspace.run(["run", "turn 8", "--session", "s"]).exits(3).stderr_has("pay.md");
    let request = steps(&server).pop().unwrap();
    assert_has(request.texts("user")[0], "book the room");
    assert!(
        !request.body.to_string().contains("answer 0")
            && request.body.to_string().contains("answer 7")
    );
}

fn long_text() -> String {
    format!("{} NEEDLE in the middle {}", "前言 word ".repeat(3000), "word ".repeat(3000))
}

const FILES: &str = "plugins: { files: { read: [a.md] } }\n";

#[test]
fn a_result_that_was_cut_can_be_paged_back_in() {
    let server = ModelServer::start([
        Response::call("read_file", json!({ "path": "a.md" })),
        Response::call("host_read_result", json!({ "result": 1, "find": "NEEDLE" })),
        Response::calls([
            ("host_read_result", json!({ "result": 1, "offset": 24_001 })),
            ("host_read_result", json!({ "result": 9 })),
        ]),
        Response::answer("Done."),
    ]);
    let workspace =
        with_server(&server, &format!("{FILES}context: {{ max_context_tokens: 4000 }}"))
            .file("a.md", long_text());
    assert_eq!(workspace.task("Read.").succeeds().statuses(), ["ok", "ok", "ok", "error"]);
    let offers_it =
        |n: usize| server.request(n).body["tools"].to_string().contains("host_read_result");
    assert!(
        !offers_it(0) && offers_it(1) && !server.request(1).body.to_string().contains("NEEDLE")
    );
    assert!(
        workspace.observations()[1..3].iter().all(|page| page.starts_with("NEEDLE in the middle"))
    );
}

#[test]
fn a_long_result_is_summarised_if_the_config_says_so_and_cut_if_that_fails() {
    for (reply, expected) in [
        (Response::answer("It is mostly filler."), "It is mostly filler."),
        (Response::error(500, "down"), "characters cut"),
    ] {
        let replies =
            [Response::call("read_file", json!({ "path": "a.md" })), Response::answer("Done.")];
        let server = stepping(replies, move |_| reply.clone());
        let config =
            format!("{FILES}context: {{ max_context_tokens: 4000, long_results: summarise }}");
        let workspace = with_server(&server, &config).file("a.md", long_text());
        workspace.task("Read.").succeeds();
        assert_has(steps(&server)[1].texts("tool")[0], expected);
        workspace.run(["runs", "replay", "last"]).succeeds();
    }
}
