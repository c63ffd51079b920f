//! `run --workflow`

mod checks;
mod example;
mod files;
mod record;
mod stages;

use serde_json::Value;

use crate::model_server::Request;
use crate::runs::column;
use crate::support::{Outcome, Workspace, dedent};

/// Lets `files` read and write under notes/, without asking.
const WRITER: &str = r#"
plugins: { calc: , files: { write: ["notes/**"] } }
rules: [{ action: write, then: allow }]
"#;

impl Workspace {
    /// With the workflow `flow`.
    fn flow(self, yaml: &str) -> Self {
        self.file("workflows/flow.yaml", dedent(yaml))
    }

    fn follow(&self) -> Outcome {
        self.run(["run", "Do the job.", "--workflow", "flow", "--json"])
    }

    /// How each job of the latest run stands.
    #[track_caller]
    pub(crate) fn jobs(&self) -> Vec<String> {
        column(&self.shown()["route"]["jobs"], "status")
    }

    /// The children of the latest run.
    #[track_caller]
    pub(crate) fn children(&self) -> Value {
        self.shown()["route"]["children"].take()
    }
}

impl Request {
    /// All that the host said in the user's role.
    pub(crate) fn task(&self) -> String {
        self.texts("user").join("\n")
    }

    /// The names of the tools on offer.
    pub(crate) fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }
}
