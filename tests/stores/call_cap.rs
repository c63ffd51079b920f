//! The cap on calls that run at once.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use super::{Stage, on_both};
use crate::service::{Server, eventually, play};

on_both! {
    a_call_counts_against_the_cap_while_it_waits_for_the_store,
    a_call_that_waits_for_a_person_counts_only_once_it_has_its_answer,
}

const CAP: usize = 32;
/// Notes each ask, and approves it once the file `thinking` is gone.
const APPROVER: &str = r#"
echo >> asked
while [ -e thinking ]; do sleep 0.2; done
echo '{"decision": "approve"}'
"#;

impl Stage {
    /// Starts runs whose one call lasts until the latch is open, and returns their ids.
    fn start_held_calls(&self, server: &Server, count: usize) -> Vec<String> {
        let task = |number: usize| {
            let mut reply = self.post("/held");
            reply["args"]["ops"][0]["body"] = number.to_string().into();
            play(json!([reply]))
        };
        (0..count).map(|number| server.runner.start(&task(number))).collect()
    }

    /// As many of those calls as the cap allows reach the site, and the rest follow when they end.
    fn assert_capped(&self, server: &Server, runs: &[String]) {
        eventually("the first calls", || (self.site.visits().len() >= CAP).then_some(()));
        // Gives any call beyond the cap the time to arrive.
        sleep(Duration::from_secs(2));
        assert_eq!(self.site.visits().len(), CAP);

        self.model.latch.open();
        for id in runs {
            assert_eq!(server.runner.until(id, "finished")["tool_calls"][0]["status"], "ok");
        }
        assert_eq!(self.site.visits().len(), runs.len());
    }
}

fn a_call_counts_against_the_cap_while_it_waits_for_the_store(stage: &Stage) {
    stage.edit("tools: [", "tools: [{ name: run, timeout_seconds: 600 }, ");
    let server = Server::start(&stage.workspace);
    let runs = stage.start_held_calls(&server, 100);
    stage.model.server.request(runs.len() - 1);
    stage.assert_capped(&server, &runs);
}

fn a_call_that_waits_for_a_person_counts_only_once_it_has_its_answer(stage: &Stage) {
    let workspace = &stage.workspace;
    stage.edit("tools: [", "tools: [{ name: run, timeout_seconds: 600 }, ");
    stage.edit("action: http, then: allow", "action: http, then: ask");
    stage.set("approvals: { command: [sh, approve.sh] }");
    for (path, content) in [("approve.sh", APPROVER), ("asked", ""), ("thinking", "")] {
        workspace.write(path, content);
    }
    let server = Server::start(workspace);
    let runs = stage.start_held_calls(&server, CAP + 8);
    eventually("every ask", || (workspace.read("asked").len() == runs.len()).then_some(()));

    fs::remove_file(workspace.path("thinking")).unwrap();
    stage.assert_capped(&server, &runs);
}
