//! `run --plan`

mod graph;
mod limits;
mod policy;
mod stopping;

use serde_json::{Value, json};

use crate::model_server::{ModelServer, Request, Response};
use crate::support::{Outcome, Workspace};

/// A subtask that is done once it says so.
fn subtask(id: &str, after: &[&str]) -> Value {
    let instruction = format!("Work on {id}.");
    json!({ "id": id, "instruction": instruction, "after": after, "check": { "contains": ["done"] }, "cost": 2 })
}

fn plan(subtasks: &[Value]) -> String {
    json!({ "subtasks": subtasks }).to_string()
}

/// A model that plans `subtasks`, leaves each to `work`, and sums up. `work` is given the
/// subtask's id and the results of its calls so far.
fn model(
    subtasks: &[Value],
    work: impl Fn(&str, &[&str]) -> Response + Send + Sync + 'static,
) -> ModelServer {
    let plan = plan(subtasks);
    ModelServer::with(move |request| match subtask_of(request) {
        Some(id) => work(&id, &request.texts("tool")),
        None if request.task().contains("Split the user's task") => {
            Response::answer(&plan).usage(10, 10)
        }
        None => Response::answer("Summed up.").usage(10, 10),
    })
}

fn subtask_of(request: &Request) -> Option<String> {
    Some(request.task().split_once("Your subtask is \"")?.1.split_once('"')?.0.to_owned())
}

fn done(id: &str) -> Response {
    Response::answer(&format!("{id} is done."))
}

/// The first request of the subtask `id`.
#[track_caller]
fn asked(server: &ModelServer, id: &str) -> Request {
    server.requests().into_iter().find(|it| subtask_of(it).as_deref() == Some(id)).unwrap()
}

impl Workspace {
    fn plan(&self) -> Outcome {
        self.run(["run", "Do it all.", "--plan", "--json"])
    }
}
