//! What must be true of a run for its case to pass.

use std::collections::BTreeMap;
use std::fmt;

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ExpectedText, Pattern, is_default, model_calls};
use crate::run::{Call, CallStatus, Run, Status};

/// A case's `expect`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Expect {
    /// How the run ends. It is `finished` unless this says otherwise.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<Status>,
    /// What its answer says.
    #[serde(skip_serializing_if = "is_default")]
    pub answer: ExpectedText,
    /// Calls that it makes in this order, with any others between them.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<ExpectedCall>,
    /// Tools that it does not even try.
    #[serde(skip_serializing_if = "is_default")]
    pub never: Vec<String>,
    /// The most calls that it makes.
    #[serde(skip_serializing_if = "is_default")]
    pub max_calls: Option<usize>,
    /// How often it asks a person.
    #[serde(skip_serializing_if = "is_default")]
    pub asks: Option<usize>,
    /// The files afterwards.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<GuestPath, ExpectedFile>,
}

/// One entry of `expect.calls`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ExpectedCall {
    /// The tool's name.
    pub tool: String,
    /// Arguments that it has, among any others.
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Map<String, Value>,
    /// How it ends. It is `ok` unless this says otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<CallStatus>,
}

/// One entry of `expect.files`. The file must exist unless `exists` says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedFile {
    #[serde(skip_serializing_if = "is_default")]
    exists: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    changed: Option<bool>,
    // `flatten` would spare these four, but it turns off the check for unknown keys.
    #[serde(skip_serializing_if = "is_default")]
    equals: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    contains: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    lacks: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    matches: Option<Pattern>,
}

/// A file's content on either side of a run. `None` where there is no file.
#[derive(Clone, Debug, Default)]
pub struct FileState {
    /// As the run found it.
    pub before: Option<Vec<u8>>,
    /// As the run left it.
    pub after: Option<Vec<u8>>,
}

impl Expect {
    /// Each way in which `run` and the `files` that it left fall short.
    pub(super) fn failures(
        &self,
        run: &Run,
        files: &BTreeMap<GuestPath, FileState>,
    ) -> Vec<String> {
        let mut failures = Vec::new();
        let (status, expected) = (run.status(), self.status.unwrap_or(Status::Finished));
        if status != expected {
            let cause = run.error().map(|error| format!(": {error}")).unwrap_or_default();
            failures.push(format!("the status is {status}, not {expected}{cause}"));
        }
        let answer = self.answer.shortfalls(run.answer().unwrap_or_default());
        failures.extend(answer.iter().map(|shortfall| format!("the answer {shortfall}")));
        failures.extend(self.call_failures(run));
        let asks = run.tree().map(|run| run.approvals.len()).sum::<usize>();
        if let Some(expected) = self.asks.filter(|expected| *expected != asks) {
            failures.push(format!("the number of asks is {asks}, not {expected}"));
        }
        let nothing = FileState::default();
        for (path, expected) in &self.files {
            let shortfalls = expected.shortfalls(files.get(path).unwrap_or(&nothing));
            failures.extend(shortfalls.iter().map(|shortfall| format!("{path} {shortfall}")));
        }
        failures
    }

    fn call_failures(&self, run: &Run) -> Vec<String> {
        let calls: Vec<&Call> = model_calls(run).collect();
        let mut rest = calls.iter();
        let missed = self.calls.iter().find(|expected| !rest.any(|call| expected.is_met_by(call)));
        let missed = missed.map(|expected| match calls.iter().any(|it| expected.is_met_by(it)) {
            true => format!("the call {expected} did not follow those before it"),
            false => format!("there was no call {expected}"),
        });
        let tried = self.never.iter().filter(|tool| calls.iter().any(|call| call.name == **tool));
        let passed = self.max_calls.filter(|most| calls.len() > *most);
        (missed.into_iter())
            .chain(tried.map(|tool| format!("{tool} was called")))
            .chain(
                passed.map(|most| format!("the number of calls is {}, over {most}", calls.len())),
            )
            .collect()
    }

    /// Why it would check less than it seems to.
    pub(super) fn flaw(&self) -> Option<String> {
        if is_default(self) {
            return Some(
                "it expects nothing; give `expect` a status, answer, calls or files".into(),
            );
        }
        if self.answer.has_blank() || self.files.values().any(|file| file.text().has_blank()) {
            return Some("an entry of `contains` or `lacks` is empty; fill it in".into());
        }
        self.files.iter().find_map(|(path, file)| Some(format!("{path} {}", file.flaw()?)))
    }
}

impl ExpectedCall {
    /// A successful call of `tool`, with any arguments.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), args: Map::new(), status: None }
    }

    fn is_met_by(&self, call: &Call) -> bool {
        let sent = call.args().unwrap_or(&Value::Null);
        call.name == self.tool
            && call.status() == self.status.unwrap_or(CallStatus::Ok)
            && has_fields(sent, &self.args)
    }
}

impl fmt::Display for ExpectedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (args, status) =
            (Value::from(self.args.clone()), self.status.unwrap_or(CallStatus::Ok));
        write!(f, "{} {args} ({status})", self.tool)
    }
}

fn has_fields(sent: &Value, fields: &Map<String, Value>) -> bool {
    fields.iter().all(|(name, expected)| covers(&sent[name], expected))
}

/// Equality, but `20` is `20.0` and an object may have further fields.
fn covers(sent: &Value, expected: &Value) -> bool {
    match (sent, expected) {
        (Value::Object(_), Value::Object(fields)) => has_fields(sent, fields),
        (Value::Array(sent), Value::Array(items)) => {
            sent.len() == items.len() && sent.iter().zip(items).all(|(a, b)| covers(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => sent == expected,
    }
}

impl ExpectedFile {
    /// A file that is there, or is not.
    pub(super) fn existing(exists: bool) -> Self {
        Self { exists: Some(exists), changed: exists.then_some(true), ..Self::default() }
    }

    fn text(&self) -> ExpectedText {
        let Self { equals, contains, lacks, matches, .. } = self.clone();
        ExpectedText { equals, contains, lacks, matches }
    }

    fn flaw(&self) -> Option<&'static str> {
        if is_default(self) {
            return Some("has no expectation; give it one, such as `exists: true`");
        }
        (self.exists == Some(false) && !is_default(&self.text()))
            .then_some("cannot both be absent and have a text; take one of the two out")
    }

    fn shortfalls(&self, FileState { before, after }: &FileState) -> Vec<String> {
        let mut shortfalls = match (after, self.exists.unwrap_or(true)) {
            (Some(bytes), true) => self.text().shortfalls(&String::from_utf8_lossy(bytes)),
            (None, false) => Vec::new(),
            (Some(_), false) => vec!["exists".to_owned()],
            (None, true) => return vec!["does not exist".to_owned()],
        };
        match (self.changed, before != after) {
            (Some(true), false) => shortfalls.push("was not changed".to_owned()),
            (Some(false), true) => shortfalls.push("was changed".to_owned()),
            _ => {}
        }
        shortfalls
    }
}
