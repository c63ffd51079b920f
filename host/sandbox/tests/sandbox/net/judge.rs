//! Runs a guest under the real policy, and sorts what its guard was told.

use paddock_policy::Request;
use paddock_sandbox::net::{Response, Secret, SendError};
use paddock_sandbox::runtime::{Call, Clock, Failure, Plugin};
use paddock_sandbox::{Limits, Refusal, RequestRuling};
use serde_json::{Value, json};

use crate::support::{Event, Recorder, TIMEOUT, probe};

/// The terms of one call.
#[derive(Default)]
pub(super) struct Judge {
    pub(super) guard: Recorder,
    pub(super) limits: Limits,
    pub(super) secrets: Vec<Secret>,
    pub(super) env: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub(super) struct Record {
    pub(super) judged: Vec<Request>,
    pub(super) replies: Vec<Result<Response, SendError>>,
    /// What was tried, and the sandbox's own reason.
    pub(super) refusals: Vec<String>,
    /// The path of each request and `reply` for each reply, in order.
    pub(super) steps: Vec<String>,
}

impl Judge {
    pub(super) fn granting(grants: &[String]) -> Self {
        let guard = grants.iter().fold(Recorder::default(), |guard, grant| guard.http(grant));
        Self { guard, ..Self::default() }
    }

    /// Gives this answer to every request.
    pub(super) fn answering(passage: RequestRuling) -> Self {
        let guard = Recorder::default().on_request(move |_| Some(passage.clone()));
        Self { guard, ..Self::default() }
    }

    pub(super) async fn call(
        self,
        plugin: &Plugin,
        tool: &str,
        arguments: Value,
    ) -> (Result<String, Failure>, Record) {
        let guard = self.guard.shared();
        let mut call = Call::new(tool, arguments, guard.clone(), Clock::new(TIMEOUT));
        (call.limits, call.secrets, call.env) = (self.limits, self.secrets, self.env);
        let result = plugin.call(call).await.result.map(|success| success.output);
        (result, Record::of(guard.events()))
    }

    pub(super) async fn try_run(self, ops: &[Value]) -> (Result<String, Failure>, Record) {
        self.call(probe().await, "run", json!({ "ops": ops })).await
    }

    /// The result of each of the probe's operations.
    pub(super) async fn run(self, ops: &[Value]) -> (Vec<Value>, Record) {
        let (output, record) = self.try_run(ops).await;
        (serde_json::from_str(&output.unwrap()).unwrap(), record)
    }
}

impl Record {
    fn of(events: Vec<Event>) -> Self {
        let mut record = Self::default();
        for event in events {
            match event {
                Event::Request(request) => {
                    record.steps.push(request.url.path().to_owned());
                    record.judged.push(request);
                }
                Event::Responded(reply) => {
                    record.steps.push("reply".to_owned());
                    record.replies.push(reply);
                }
                Event::Refused(tried, Refusal::Sandbox(reason)) => {
                    record.refusals.push(format!("{tried}: {reason}"));
                }
                _ => {}
            }
        }
        record
    }
}
