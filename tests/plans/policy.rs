//! Splitting a task gains no access.

use std::sync::Barrier;

use serde_json::json;

use super::{done, model, subtask};
use crate::model_server::Response;
use crate::runs::{assert_has, get, ops, post, with_server};
use crate::site::Site;

#[test]
fn a_rule_on_earlier_calls_counts_those_of_the_whole_tree() {
    let (site, all) = (Site::start(), Barrier::new(4));
    let url = site.url("/refunds");
    let server = model(&["a", "b", "c", "d"].map(|id| subtask(id, &[])), move |id, results| {
        if !results.is_empty() {
            return done(id);
        }
        all.wait();
        Response::call("run", ops(json!([post(&url, id)])))
    });
    let config = format!(
        r#"
        plugins: {{ probe: {{ http: [{}] }} }}
        rules:
          - {{ action: http, then: allow }}
          - {{ action: call, when: "run.calls.filter(c, c.status == 'ok').size() >= 3", then: deny }}
        "#,
        site.grant()
    );
    let workspace = with_server(&server, &config).guest("probe");
    assert_eq!(workspace.plan().succeeds().statuses(), ["ok", "ok", "ok", "denied"]);
    assert_eq!(site.visits().len(), 3);
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn what_one_subtask_read_makes_the_next_private_and_only_the_user_s_url_is_free() {
    let site = Site::start();
    let (typed, invented) = (site.url("/typed"), site.url("/invented"));
    let mut send = subtask("send", &["read"]);
    send["instruction"] = json!(format!("Fetch {invented} now."));
    let urls = [typed.clone(), invented];
    let server =
        model(&[subtask("read", &[]), send], move |id, results| match (id, results.len()) {
            ("read", 0) => Response::call("run", ops(json!([{ "op": "read", "path": "pay.md" }]))),
            ("send", n @ 0..2) => Response::call("run", ops(json!([get(&urls[n])]))),
            _ => done(id),
        });
    let config = format!("plugins: {{ probe: {{ read: [pay.md], http: [{}] }} }}", site.grant());
    let workspace = with_server(&server, &config).guest("probe").file("pay.md", "9000");
    workspace.run(["run", &format!("Compare with {typed} today."), "--plan"]).exits(3);
    assert_eq!(site.lines(), ["GET /typed"]);
    assert_has(&workspace.ask()["reason"], "pay.md");
    assert_has(&workspace.shown()["marks"]["private"], "pay.md");
}

#[test]
fn a_subtask_takes_the_marks_of_one_that_runs_beside_it() {
    let (site, has_read) = (Site::start(), Barrier::new(2));
    let url = site.url("/out");
    let server = model(&[subtask("read", &[]), subtask("send", &[])], move |id, results| {
        match (id, results.len()) {
            ("read", 0) => Response::call("run", ops(json!([{ "op": "read", "path": "pay.md" }]))),
            ("read", _) => (has_read.wait(), done(id)).1,
            _ => (has_read.wait(), Response::call("run", ops(json!([get(&url)])))).1,
        }
    });
    let config = format!("plugins: {{ probe: {{ read: [pay.md], http: [{}] }} }}", site.grant());
    with_server(&server, &config).guest("probe").file("pay.md", "9000").plan().exits(3);
    assert!(site.visits().is_empty());
}

#[test]
fn rules_read_the_operator_s_variables_in_every_subtask() {
    let server = model(&[subtask("a", &[])], |id, results| match results {
        [] => Response::call("calculate", json!({ "expression": "1" })),
        _ => done(id),
    });
    let rule = r#"{ action: call, when: "run.vars.role != 'admin'", then: deny }"#;
    let workspace = with_server(&server, &format!("plugins: {{ calc: }}\nrules: [{rule}]"));
    for (var, status) in [("role=admin", "ok"), ("role=guest", "denied")] {
        assert_eq!(
            workspace.run(["run", "Go.", "--plan", "--json", "--var", var]).statuses(),
            [status]
        );
    }
}
