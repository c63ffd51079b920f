//! Whole runs through the real binary: the loop, the gate and the store.

mod approvals;
mod context;
mod crashes;
mod effects;
mod evidence;
mod examples;
mod file_marks;
mod flow;
mod freshness;
mod growth;
mod layers;
mod limits;
mod memory;
mod patches;
mod recorder;
mod rewind;
mod sessions;
mod speed;
mod steps;
mod terminal;
mod turns;
mod validators;
mod writes;

use serde_json::{Value, json};

use crate::model_server::{ModelServer, Request, Response};
use crate::support::{Outcome, Workspace, dedent, repository};

/// A workspace whose model is `server`, with `config` besides.
pub(crate) fn with_server(server: &ModelServer, config: &str) -> Workspace {
    Workspace::new().file("paddock.yaml", server.config("retries: 0") + &dedent(config))
}

/// A workspace whose model plays `replies`, with `config` besides.
pub(crate) fn with_script(replies: Value, config: &str) -> Workspace {
    let model = "model: { provider: script, script: script.json }\n".to_owned();
    Workspace::new()
        .file("script.json", replies.to_string())
        .file("paddock.yaml", model + &dedent(config))
}

/// A model that plays `replies` for the steps, and has `summarise` answer the host's side requests.
pub(crate) fn stepping(
    replies: impl IntoIterator<Item = Response>,
    summarise: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> ModelServer {
    let replies = std::sync::Mutex::new(replies.into_iter().collect::<Vec<_>>().into_iter());
    ModelServer::with(move |request| {
        if is_aside(request) { summarise(request) } else { replies.lock().unwrap().next().unwrap() }
    })
}

pub(crate) fn is_aside(request: &Request) -> bool {
    let body = request.body.to_string();
    body.contains(r#""Summarise the "#) && body.contains("<record>")
        || body.contains("Pause the task")
}

/// The requests for steps, without those for summaries.
pub(crate) fn steps(server: &ModelServer) -> Vec<Request> {
    server.requests().into_iter().filter(|request| !is_aside(request)).collect()
}

/// The arguments that make the probe perform `ops`.
pub(crate) fn ops(ops: Value) -> Value {
    json!({ "ops": ops })
}

/// A scripted reply in which the probe performs `ops`.
pub(crate) fn probe(list: Value) -> Value {
    json!({ "tool": "run", "args": ops(list) })
}

pub(crate) fn post(url: &str, body: &str) -> Value {
    json!({ "op": "http", "method": "POST", "url": url, "body": body })
}

pub(crate) fn get(url: &str) -> Value {
    json!({ "op": "http", "url": url })
}

impl Workspace {
    /// With the support example's plugin dropped in.
    pub(crate) fn orders(self) -> Self {
        self.file(
            "plugins/orders.wasm",
            std::fs::read(repository("examples/support/plugins/orders.wasm")).unwrap(),
        )
    }

    /// `paddock run --json`
    pub(crate) fn task(&self, task: &str) -> Outcome {
        self.run(["run", task, "--json"])
    }

    /// `paddock call --json`
    pub(crate) fn call_tool(&self, tool: &str, args: Value) -> Outcome {
        self.run(["call", tool, &args.to_string(), "--json"])
    }

    /// Resumes the latest run.
    pub(crate) fn resume(&self) -> Outcome {
        self.run(["resume", "last", "--json"])
    }

    /// The asks that wait.
    #[track_caller]
    pub(crate) fn asks(&self) -> Vec<Value> {
        self.run(["approvals", "list", "--json"]).succeeds().json().as_array().unwrap().clone()
    }

    /// The one ask that waits.
    #[track_caller]
    pub(crate) fn ask(&self) -> Value {
        let [ask] = self.asks().try_into().unwrap_or_else(|asks| panic!("not one ask: {asks:#?}"));
        ask
    }

    /// Answers the one ask that waits, as in `["deny", "--reason", "no"]`.
    #[track_caller]
    pub(crate) fn answer(&self, words: &[&str]) {
        let ask = self.ask();
        self.run([&["approvals"], words, &[ask["id"].as_str().unwrap()]].concat()).succeeds();
    }

    /// `runs show --json` of the latest run.
    #[track_caller]
    pub(crate) fn shown(&self) -> Value {
        self.run(["runs", "show", "last", "--json"]).succeeds().json()
    }

    /// What the model was told of each call of the latest run.
    #[track_caller]
    pub(crate) fn observations(&self) -> Vec<String> {
        column(&self.shown()["calls"], "observation")
    }
}

impl Outcome {
    /// The status of each call in the report.
    #[track_caller]
    pub(crate) fn statuses(&self) -> Vec<String> {
        column(&self.json()["tool_calls"], "status")
    }
}

/// The text under `key` in each item of a list.
#[track_caller]
pub(crate) fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap_or_default().to_owned())
        .collect()
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
