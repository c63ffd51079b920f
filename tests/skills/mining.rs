//! What `skills mine` drafts, and what it leaves out.

use serde_json::json;

use super::shop::{MINED, Shop};
use crate::runs::{assert_has, with_script};

#[test]
fn a_draft_has_triggers_and_cases_and_none_of_the_runs_values() {
    let shop = Shop::open();
    shop.serve_customers();
    let [draft] =
        shop.workspace.skills(&["mine"], 0).as_array().unwrap().clone().try_into().unwrap();
    assert_eq!(draft["trigger"], json!(["refund order"]));
    assert_eq!([&draft["mined_from"], &draft["held_out"]], [2, 1]);

    let files = ["skill", "suite"].map(|name| format!(".paddock/candidates/{MINED}/{name}.yaml"));
    let written = files.each_ref().map(|file| shop.workspace.read(file)).concat().to_lowercase();
    assert_has(&written, "refund my order <value> and look it up first");
    for value in ["alice", "wong", "bob", "chen", "elm", "a100", "$", "espresso"] {
        assert!(!written.contains(value), "{value} is in {written}");
    }
    // The drafted cases run, once they have values.
    let filled = shop.workspace.read(&files[1]).replace("order <value>", "order A1003 $9");
    shop.workspace.write("suite.yaml", filled);
    shop.workspace.skills(&["eval", MINED, "--suite", "suite.yaml"], 0);
}

#[test]
fn nothing_of_a_private_run_reaches_a_draft() {
    let replies = json!([
        { "tool": "read_file", "args": { "path": "notes/zephyr.md" } },
        { "tool": "calculate", "args": { "expression": "90000 / 12" } },
        "Dana earns 7500.",
    ]);
    let workspace = with_script(replies, "plugins: { calc:, files: { read: [notes] } }")
        .file("notes/zephyr.md", "Dana: 90000");
    for _ in 0..3 {
        workspace.task("Calculate the monthly pay of dana from notes/zephyr.md").succeeds();
    }
    workspace.skills(&["mine"], 0);
    let read = |file| workspace.read(&format!(".paddock/candidates/read_file-calculate/{file}"));
    let written = (read("skill.yaml") + &read("suite.yaml")).to_lowercase();
    assert_has(&written, "calculate the monthly pay of <value> from <value>");
    assert!(["dana", "zephyr", "90000", "7500"].iter().all(|value| !written.contains(value)));
    // All three runs had one task, so none is left to test it.
    workspace
        .run(["skills", "promote", "read_file-calculate"])
        .exits(1)
        .stderr_has("no case can test");
}

#[test]
fn runs_that_went_badly_do_not_count() {
    let shop = Shop::open();
    for task in ["Refund $1 for A1001, look first", "Refund $2 for A1002, look first"] {
        shop.calls(&[task]);
    }
    shop.calls(&["Refund $600 for A1001, look first"]);
    shop.calls(&["Refund $49 for A1002, look first"]);
    shop.workspace.task("Refund $200 for A1001, look first").exits(3);
    shop.workspace
        .run(["skills", "mine"])
        .succeeds()
        .stderr_has("In 2 successful runs, no sequence");
    assert_eq!(shop.workspace.skills(&["mine", "--min-runs", "2"], 0)[0]["name"], MINED);
}

#[test]
fn a_candidate_is_inert_and_mining_again_neither_overwrites_nor_revives_it() {
    let shop = Shop::open();
    let workspace = &shop.workspace;
    shop.serve_customers();
    workspace.skills(&["mine"], 0);
    assert_eq!(shop.calls(&["Refund $5 for order A1003"]), ["refund_order"]);
    workspace.run(["run", "Refund it", "--skill", MINED]).exits(2);

    let file = format!(".paddock/candidates/{MINED}/skill.yaml");
    workspace.write(&file, workspace.read(&file) + "# edited\n");
    workspace.run(["skills", "mine"]).succeeds().stderr_has("(candidate)");
    assert_has(workspace.read(&file), "# edited");
    workspace.skills(&["retire", MINED], 0);
    workspace.run(["skills", "mine"]).succeeds().stderr_has("(retired)");
    assert_eq!(workspace.skills_that_are("candidate"), [""; 0]);
}
