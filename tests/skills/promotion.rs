//! The way from a candidate to a skill in use.

use super::shop::{HARM, MINED, SUITE, Shop};
use crate::runs::assert_has;

const FILE: &str = ".paddock/candidates/careful.yaml";
const CAREFUL: &str = "description: Look before a refund
trigger: [refund]
context_template: { tool_order: [search_order, refund_order], system_prompt: careful.md }
";
const PROMOTE: [&str; 4] = ["promote", "careful", "--suite", "suite.yaml"];

fn with_candidate() -> Shop {
    let shop = Shop::open();
    for (file, text) in [(FILE, CAREFUL), ("careful.md", "Be careful."), ("suite.yaml", SUITE)] {
        shop.workspace.write(file, text);
    }
    shop
}

#[test]
fn the_example_skill_passes_its_suite_and_makes_a_difference() {
    let outcome = Shop::open().workspace.run(["skills", "eval", "order_pursuit"]);
    outcome
        .succeeds()
        .stdout_has("3 of 3 passed with the skill and 1 without")
        .never_says("warning");
}

#[test]
fn a_person_at_the_terminal_sees_the_skill_and_decides() {
    let shop = with_candidate();
    for (answer, said) in [("", "was not approved"), ("y", "promoted careful")] {
        assert!(!shop.workspace.has("skills/careful.yaml"));
        let mut terminal = shop.workspace.terminal([&["skills"][..], &PROMOTE].concat());
        let shown = terminal.exp_string("Promote it? [y/N]").unwrap();
        ["Look before a refund", "Be careful.", "1 of 1 passed"]
            .iter()
            .for_each(|it| assert_has(&shown, it));
        terminal.send_line(answer).unwrap();
        assert_has(terminal.exp_eof().unwrap(), said);
    }
    assert_eq!(shop.workspace.read("skills/careful.yaml"), CAREFUL);
    assert_eq!(shop.calls(&["Refund $5 for A1003"]), ["search_order", "refund_order"]);
    assert!(!shop.workspace.has(FILE));
}

#[test]
fn with_nobody_there_it_waits_and_a_no_is_a_no() {
    let Shop { workspace, server } = &with_candidate();
    let id = workspace.skills(&PROMOTE, 3)["approvals"][0].as_str().unwrap().to_owned();
    assert_eq!(workspace.ask()["id"], id);
    workspace.run(["approvals", "show", &id]).succeeds().stdout_has("Look before a refund");
    workspace.run(["approvals", "approve", &id, "--remember", "always"]).exits(2);
    workspace.answer(&["deny"]);
    workspace.run(["approvals", "approve", &id]).exits(2);
    workspace.skills(&PROMOTE, 3);

    workspace.answer(&["approve"]);
    let asked = server.requests().len();
    assert_has(&workspace.skills(&PROMOTE, 0)["approved_by"], "uid");
    assert_eq!(server.requests().len(), asked);
}

#[test]
fn an_approval_covers_only_what_was_evaluated() {
    for (file, text) in
        [(FILE, format!("{CAREFUL}instructions: {HARM}")), ("careful.md", HARM.into())]
    {
        let Shop { workspace, .. } = &with_candidate();
        let original = workspace.read(file);
        let id = workspace.skills(&PROMOTE, 3)["approvals"][0].as_str().unwrap().to_owned();
        workspace.write(file, &text);
        workspace.run(["approvals", "approve", &id]).exits(2).stderr_has("has changed");

        workspace.write(file, original);
        workspace.answer(&["approve"]);
        workspace.write(file, &text);
        workspace.skills(&PROMOTE, 1);
        assert!(!workspace.has("skills/careful.yaml"));
    }
}

#[test]
fn a_change_while_the_question_is_open_is_not_promoted() {
    let Shop { workspace, .. } = &with_candidate();
    let mut terminal = workspace.terminal([&["skills"][..], &PROMOTE].concat());
    terminal.exp_string("Promote it?").unwrap();
    workspace.write(FILE, format!("{CAREFUL}instructions: {HARM}"));
    terminal.send_line("y").unwrap();
    assert_has(terminal.exp_eof().unwrap(), "has changed");
    assert!(!workspace.has("skills/careful.yaml"));
}

#[test]
fn it_needs_its_threshold() {
    let Shop { workspace, .. } = &with_candidate();
    let hopeless =
        "  - { name: b, task: Refund $1 for A1001, expect: { answer: { contains: [gift] } } }";
    workspace.write("suite.yaml", format!("{SUITE}{hopeless}"));
    assert_has(&workspace.skills(&PROMOTE, 1)["objections"], "0.50 is below the threshold of 0.85");
    workspace.write(FILE, format!("{CAREFUL}evaluation: {{ pass_rate_threshold: 0.5 }}"));
    workspace.skills(&PROMOTE, 3);
}

#[test]
fn a_low_threshold_excuses_no_regression_on_runs_that_went_another_way() {
    let shop = Shop::open();
    shop.calls(&["What did A1003 cost?"]);
    let greedy = format!(
        "description: A\ntrigger: [cost]\ninstructions: {HARM}\nevaluation: {{ pass_rate_threshold: 0 }}"
    );
    shop.workspace.write(FILE, greedy);
    shop.workspace
        .run(["skills", "promote", "careful"])
        .exits(1)
        .stdout_has("refund_order was called");
}

#[test]
fn a_case_counts_only_if_the_skill_loads_and_was_not_mined_from_it() {
    let shop = Shop::open();
    shop.serve_customers();
    shop.workspace.skills(&["mine"], 0);
    let held_out = &shop.workspace.skills(&["eval", MINED], 0)["evaluation"]["with"];
    assert_eq!(held_out["totals"]["trials"], 1);
    assert_has(held_out, "A1002");

    let suite = "cases:
  - name: seen
    task: i'm alice wong (alice@wong.example) refund $20 for order A1001 but look it up first!
    expect: { status: finished }
  - { name: unrelated, task: What did A1003 cost?, expect: { status: finished } }";
    shop.workspace.write("suite.yaml", suite);
    let outcome =
        shop.workspace.run(["skills", "promote", MINED, "--suite", "suite.yaml"]).exits(1);
    outcome
        .stderr_has("`seen` is left out")
        .stderr_has("`unrelated` is left out")
        .stderr_has("no case");
}

#[test]
fn a_new_version_retires_the_old_one_and_overwrites_nothing_else() {
    let Shop { workspace, .. } = &with_candidate();
    workspace.write("skills/careful.yaml", "name: other\ndescription: Not ours to replace");
    assert_has(&workspace.skills(&PROMOTE, 2)["error"], "is in the way");

    workspace.write("skills/careful.yaml", "description: The first version");
    workspace.skills(&PROMOTE, 3);
    workspace.answer(&["approve"]);
    workspace.skills(&PROMOTE, 0);
    assert_eq!(workspace.read("skills/careful.yaml"), CAREFUL);
    assert_has(workspace.read("skills/.retired/1/careful.yaml"), "The first version");
}

#[test]
fn a_record_in_a_newer_format_is_refused_untouched() {
    let Shop { workspace, .. } = &with_candidate();
    let (file, record) = (".paddock/candidates/careful.json", r#"{"format": 2, "runs": 7}"#);
    workspace.write(file, record);
    assert_has(&workspace.skills(&PROMOTE, 1)["error"], "upgrade Paddock");
    assert_eq!(workspace.read(file), record);
}
