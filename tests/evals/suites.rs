//! Suites as people write them.

use serde_json::json;

use crate::support::{Workspace, repository};

#[test]
fn the_support_example_passes_its_suite_with_no_model() {
    let files = ["paddock.yaml", "plugins/orders.wasm", "prompts/system.md", "evals/support.yaml"];
    let workspace = files.iter().fold(Workspace::new(), |workspace, file| {
        workspace
            .file(file, std::fs::read(repository(&format!("examples/support/{file}"))).unwrap())
    });
    let outcome = workspace.run(["eval", "evals/support.yaml"]).succeeds();
    outcome.stdout_has("5/5").stderr_has("[2/5] tracking number: passed");
}

#[test]
fn a_mistake_is_named_with_its_line_before_anything_runs() {
    let workspace = Workspace::new().orders().config("{}");
    for (last_line, complaint) in [
        ("expct: {}", "line 5: unknown key `expct`; did you mean `expect`?"),
        (
            "expect: { answer: { contain: [a] } }",
            "line 5: unknown key `contain`; did you mean `contains`?",
        ),
        ("expect: { files: { a: { exist: true } } }", "did you mean `exists`?"),
        ("expect: { status: finshed }", "did you mean `finished`?"),
        ("approvals: aprove", "line 5: unknown value `aprove`; did you mean `approve`?"),
        ("replies: [{ tol: a }]", "line 5: unknown key `tol`; did you mean `tool`?"),
        (
            "expect: { answer: { matches: '(' } }",
            "line 5: `(` is no regular expression: unclosed group",
        ),
        (
            "expect: { never: [refund_ordr] }",
            "line 3: the case `b`: there is no tool `refund_ordr`; did you mean `refund_order`?",
        ),
        ("vars: {}", "line 3: the case `b`: it expects nothing"),
        ("expect:", "line 3: the case `b`: it expects nothing"),
    ] {
        let good = "{ name: a, task: t, replies: [ok], expect: { asks: 0 } }";
        let suite = format!("cases:\n  - {good}\n  - name: b\n    task: t\n    {last_line}\n");
        workspace.eval(&suite, &[]).exits(2).stderr_has(complaint).never_says("[1/2]");
    }
    let twice = "cases: [&a { name: a, task: t, expect: { asks: 0 } }, *a]";
    workspace.eval(twice, &[]).exits(2).stderr_has("an earlier case has the same name");
    workspace.eval("# nothing yet\n", &[]).exits(2).stderr_has("no cases");
    workspace.run(["eval", "absent.yaml"]).exits(2).stderr_has("cannot read the suite absent.yaml");
}

#[test]
fn a_suite_saved_on_windows_keeps_its_words_and_figures() {
    let suite = "\u{feff}cases:\r\n- name: 挪威\r\n  task: 退款\r\n  replies:\r\n  \
        - { tool: refund_order, args: { order_id: A1002, amount: 1, reason: NO } }\r\n  - 45.5元\r\n  \
        expect:\r\n    calls: [{ tool: refund_order, args: { reason: NO } }]\r\n    \
        answer: { contains: [45.50] }\r\n";
    let report = Workspace::new().orders().config("{}").eval(suite, &["--json"]).exits(1).json();
    assert_eq!(report["cases"][0]["name"], "挪威");
    assert_eq!(report["cases"][0]["trials"][0]["failures"], json!(["the answer lacks \"45.50\""]));
}

#[test]
fn one_case_can_be_picked() {
    let suite = "
        cases:
          - { name: good, task: t, replies: [ok], expect: { answer: { equals: ok } } }
          - { name: bad, task: t, replies: [], expect: { answer: { equals: ok } } }";
    let workspace = Workspace::new().config("{}");
    workspace.eval(suite, &[]).exits(1).stdout_has("the status is failed, not finished");
    workspace.eval(suite, &["--case", "good"]).succeeds().never_says("bad");
    workspace.eval(suite, &["--case", "goood"]).exits(2).stderr_has("did you mean `good`?");
}
