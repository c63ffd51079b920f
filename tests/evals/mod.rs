//! `paddock eval`, through the real binary.

mod isolation;
mod recorded;
mod reports;
mod suites;

use serde_json::{Value, json};

use crate::support::{Outcome, Workspace, dedent};

impl Workspace {
    /// Evaluates a suite in YAML, with `flags`.
    fn eval(&self, suite: &str, flags: &[&str]) -> Outcome {
        self.write("suite.yaml", dedent(suite));
        self.run([&["eval", "suite.yaml"], flags].concat())
    }

    /// Evaluates one case, and gives its trial.
    #[track_caller]
    fn trial(&self, case: Value) -> Value {
        let outcome = self.eval(&suite_of(case).to_string(), &["--json"]);
        assert_ne!(outcome.code, Some(2), "{outcome}");
        outcome.json()["cases"][0]["trials"][0].clone()
    }
}

/// A suite of `case`, which gets a name and a task.
fn suite_of(mut case: Value) -> Value {
    (case["name"], case["task"]) = ("one".into(), "Do it".into());
    json!({ "cases": [case] })
}
