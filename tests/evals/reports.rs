//! Figures, baselines and formats.

use serde_json::json;

use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_server};
use crate::support::Workspace;

/// Two cases that pass where the answer is `ok`.
fn answering(first: &str, second: &str) -> String {
    let case = |name, reply| json!({ "name": name, "task": "t", "replies": [reply], "expect": { "answer": { "equals": "ok" } } });
    json!({ "cases": [case("first", first), case("second", second)] }).to_string()
}

#[test]
fn the_figures_add_up_over_repeats_and_a_disagreement_is_shown() {
    let find = |id| Response::call("search_order", json!({ "order_id": id })).usage(100, 10);
    let server = ModelServer::start([
        find("A1001"),
        Response::answer("It costs $899.").usage(200, 20),
        find("A9"),
        Response::answer("It costs $5.").usage(200, 20),
    ]);
    let config = server.config("prices: { input: 1000, output: 10000 }");
    let suite = "cases: [{ name: price, task: t, expect: { answer: { contains: [899] } }, conclusions: { total: '\\$(\\d+)' } }]";
    let workspace = Workspace::new().orders().config(&config);
    let outcome = workspace.eval(suite, &["--repeat", "2", "--save", "report.json"]).exits(1);
    outcome
        .stdout_has("1/2       50%    0    4.0      660   1.2000  no     price")
        .stdout_has("price disagrees on total:\n  - 5\n  - 899")
        .stdout_has("call: search_order {\"order_id\":\"A9\"} (error)");
    assert_has(workspace.read("report.json"), "\"completion\": 0.5");
}

#[test]
fn a_result_that_is_cut_to_fit_counts_as_a_truncation() {
    let config =
        "{ plugins: { files: { read: ['*.txt'] } }, context: { max_context_tokens: 4000 } }";
    let workspace = Workspace::new().config(config);
    let truncations = |words: usize| {
        let replies = json!([{ "tool": "read_file", "args": { "path": "a.txt" } }, "ok"]);
        let files = json!({ "a.txt": "some words 1 ".repeat(words) });
        workspace.trial(json!({ "files": files, "replies": replies, "expect": { "asks": 0 } }))["truncations"].clone()
    };
    assert_eq!([truncations(2), truncations(2000)], [0, 1]);
}

#[test]
fn with_a_baseline_only_a_regression_fails() {
    let workspace = Workspace::new().config("{}");
    workspace.eval(&answering("ok", "bad"), &["--save", "base.json"]).exits(1);
    let saved = workspace.read("base.json");
    let compare = ["--baseline", "base.json"];
    workspace.eval(&answering("ok", "bad"), &compare).succeeds().stdout_has("No regression");
    workspace
        .eval(&answering("bad", "ok"), &[&compare[..], &["--case", "second"]].concat())
        .succeeds();

    let flags = [&compare[..], &["--save", "base.json", "--json"]].concat();
    let worse = workspace.eval(&answering("bad", "ok"), &flags).exits(1).json();
    assert_eq!(
        worse["regressions"],
        json!([{ "kind": "worse", "case": "first", "before": 1.0, "now": 0.0 }])
    );
    assert_eq!(workspace.read("base.json"), saved);

    let wordy = answering("ok", &"bad ".repeat(2000));
    workspace.eval(&wordy, &compare).succeeds();
    let flags = [&compare[..], &["--max-growth", "20"]].concat();
    workspace.eval(&wordy, &flags).exits(1).stdout_has("tokens per completed task grew");
}

#[test]
fn a_baseline_that_is_newer_or_no_report_is_refused_untouched() {
    let newer = r#"{ "format": 2 }"#;
    let workspace = Workspace::new().config("{}").file("new.json", newer).file("odd.json", "[]");
    let with = |flag, file| {
        workspace.eval(&answering("ok", "ok"), &[flag, file]).exits(2).never_says("[1/2]")
    };
    with("--baseline", "new.json").stderr_has("upgrade Paddock");
    with("--save", "new.json").stderr_has("upgrade Paddock");
    with("--baseline", "odd.json").stderr_has("not a report");
    with("--baseline", "absent.json").stderr_has("--save");
    with("--save", "suite.yaml").stderr_has("other than the suite");
    with("--junit", "absent/out.xml").stderr_has("folder that exists");
    assert_eq!(workspace.read("new.json"), newer);
}

#[test]
fn a_models_words_stay_text_in_junit_and_on_the_screen() {
    let workspace = Workspace::new().config("{}");
    let suite = answering("ok", "</testcase>\u{1b}[2J\u{7}&");
    workspace.eval(&suite, &["--junit", "out.xml"]).exits(1).never_says("\u{1b}");
    let xml = workspace.read("out.xml");
    assert_has(&xml, r#"tests="2""#);
    assert_has(&xml, r#"failures="1""#);
    assert_has(&xml, "&lt;/testcase&gt;&amp;");
    assert!(!xml.contains(['\u{1b}', '\u{7}']));
}

#[test]
fn live_asks_the_model_in_place_of_the_replies() {
    let server = ModelServer::with(|_| Response::answer("ok"));
    let workspace = with_server(&server, "");
    workspace.eval(&answering("bad", "bad"), &[]).exits(1);
    assert_eq!(server.requests().len(), 0);
    workspace.eval(&answering("bad", "bad"), &["--live"]).succeeds();
}
