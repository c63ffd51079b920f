//! `kill -9` while changes are held, and while they land.

use serde_json::json;

use super::{OLD, sources};
use crate::runs::{probe, with_script};

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no kill points")]
fn a_stage_survives_a_kill_at_every_event_and_lands_whole_and_once() {
    let append = |path| json!({ "op": "append", "path": path, "text": "+" });
    let replies = json!([
        probe(json!([append("src/a"), append("/.state/n")])),
        probe(json!([append("src/a"), { "op": "rename", "from": "src/b", "to": "src/c" }])),
        "Done."
    ]);
    let config = "approvals: { review: end, command: sh yes.sh }
plugins: { probe: { write: [src], state: true } }";
    let (before, after) = ((OLD.to_owned(), false), (format!("{OLD}++"), true));
    for point in 1.. {
        let workspace = sources(with_script(replies.clone(), config))
            .guest("probe")
            .file("yes.sh", r#"echo '{"decision": "approve"}'"#);
        let mut command = workspace.command(["run", "Go."]);
        if command.env("PADDOCK_KILL_AT", point.to_string()).output().unwrap().status.success() {
            assert!(point > 25, "only {point} points");
            break;
        }
        let recorded = workspace.run(["runs", "list", "--json"]).succeeds().json() != json!([]);
        let files = || (workspace.read("src/a"), workspace.has("src/c"));
        assert!(files() == before || files() == after, "point {point}: {:?}", files());

        if recorded { workspace.resume() } else { workspace.task("Go.") }.succeeds();
        assert_eq!(files(), after, "point {point}");
        assert_eq!(workspace.read(".paddock/state/probe/n"), "+", "point {point}");
        workspace.run(["runs", "undo", "last"]).succeeds();
        assert_eq!(files(), before, "point {point}");
    }
}
