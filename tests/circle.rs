//! The whole circle on the support example: runs, a mined skill, its evaluation, approval, a
//! canary and a rollback.

use serde_json::json;

use crate::runs::assert_has;
use crate::skills::shop::{HARM, MINED, SUITE, Shop};

const HASTY: [&str; 1] = ["refund_order"];
const CAREFUL: [&str; 2] = ["search_order", "refund_order"];

#[test]
fn a_skill_is_mined_evaluated_approved_tried_on_some_sessions_and_rolled_back() {
    let shop = Shop::open();
    let workspace = &shop.workspace;
    let release =
        |words: &[&str]| workspace.run([&["release", "--json"], words].concat()).succeeds().json();
    let refund = |session: &str| shop.calls(&["Refund $5 for order A1003", "--session", session]);
    shop.serve_customers();
    let before = release(&["create", "before"])["hash"].clone();

    // A candidate changes neither a run nor the version.
    assert_eq!(workspace.skills(&["mine"], 0)[0]["name"], MINED);
    assert_eq!(refund("early"), HASTY);
    assert_eq!(release(&["create"])["hash"], before);
    release(&["promote", "before"]);

    // A harmful one is stopped by its evaluation, and nobody is even asked.
    let file = format!(".paddock/candidates/{MINED}/skill.yaml");
    let mined = workspace.read(&file);
    workspace.write(&file, mined.replace("Answer from the results.", HARM));
    let stopped = workspace.skills(&["promote", MINED], 1);
    assert_has(&stopped["objections"], "regression");
    assert!(workspace.asks().is_empty() && !workspace.has(&format!("skills/{MINED}")));

    // The real one does no harm to the held-out runs, and passes a case that fails without it.
    workspace.write(&file, &mined);
    let held_out = workspace.skills(&["eval", MINED], 0);
    assert_eq!(held_out["evaluation"]["with"]["totals"]["completion"], 1.0);
    workspace.write("suite.yaml", SUITE);
    let waiting = workspace.skills(&["promote", MINED, "--suite", "suite.yaml"], 3);
    let rates =
        ["without", "with"].map(|side| &waiting["evaluation"][side]["totals"]["completion"]);
    assert_eq!(rates, [0.0, 1.0]);
    workspace.answer(&["approve"]);
    assert_eq!(workspace.skills(&["promote", MINED], 0)["status"], "promoted");
    assert_eq!(workspace.read(&format!("skills/{MINED}/skill.yaml")), mined);
    assert_eq!(refund("on the old release"), HASTY);

    // Some sessions get the canary, and stay on it.
    let after = release(&["create", "after"])["hash"].clone();
    assert_ne!(after, before);
    release(&["canary", "after", "--percent", "50"]);
    let session_that = |calls: &[&str]| {
        let mut sessions = (0..40).map(|number| format!("{} {number}", calls.len()));
        sessions.find(|session| refund(session) == calls).unwrap()
    };
    let (tried, spared) = (session_that(&CAREFUL), session_that(&HASTY));
    assert_eq!(refund(&tried), CAREFUL);
    assert_eq!(refund(&spared), HASTY);
    let status = release(&["status"]);
    [&before, &after].iter().for_each(|hash| assert_has(&status, hash.as_str().unwrap()));

    assert_eq!(release(&["rollback"]), json!({ "active": before, "canary": null }));
    assert_eq!(refund(&tried), HASTY);
}
