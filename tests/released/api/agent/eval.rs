//! The released items of `paddock_agent::eval`.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::{Debug, Display};
use std::io;

use paddock_agent::Approver;
use paddock_agent::eval::{
    Approvals, Case, CaseReport, Expect, ExpectedCall, ExpectedFile, ExpectedText, FileState,
    Pattern, Regression, Report, ReportError, Response, Suite, Totals, Trial,
};
use paddock_agent::model::ScriptEntry;
use paddock_agent::run::{CallStatus, Run, Status};
use paddock_policy::GuestPath;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, variants};

variants!(Approvals: { All(Response), ByTool(BTreeMap<String, Response>) });
implements!(
    Approvals: Clone + Debug + PartialEq + Eq + Serialize + Default + Approver + DeserializeOwned
        + ThreadSafe + PanicSafe
);

fields!(Case: {
    name: String,
    task: String,
    files: BTreeMap<GuestPath, String>,
    vars: BTreeMap<String, String>,
    approvals: Approvals,
    replies: Option<Vec<ScriptEntry>>,
    expect: Expect,
    conclusions: BTreeMap<String, Pattern>,
    ..
});
implements!(Case: Clone + Debug + Default + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(&Case) -> Option<String> = Case::flaw;

fn case_new(name: impl Into<String>, task: impl Into<String>) -> Case {
    Case::new(name, task)
}

fn case_tools(it: &Case) -> impl Iterator<Item = &str> {
    Case::tools(it)
}

fn case_from_run(name: impl Into<String>, run: &Run) -> Case {
    Case::from_run(name, run)
}

fields!(CaseReport: { name: String, agree: Option<bool>, trials: Vec<Trial>, .. });
implements!(CaseReport: Clone + Debug + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(&str, Vec<Trial>) -> CaseReport = CaseReport::new;
const _: fn(&CaseReport) -> Totals = CaseReport::totals;
const _: fn(&CaseReport) -> BTreeMap<&str, BTreeSet<&str>> = CaseReport::disagreements;

fields!(Expect: {
    status: Option<Status>,
    answer: ExpectedText,
    calls: Vec<ExpectedCall>,
    never: Vec<String>,
    max_calls: Option<usize>,
    asks: Option<usize>,
    files: BTreeMap<GuestPath, ExpectedFile>,
    ..
});
implements!(
    Expect: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(ExpectedCall: { tool: String, args: Map<String, Value>, status: Option<CallStatus>, .. });
implements!(
    ExpectedCall: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Display + ThreadSafe
        + PanicSafe
);

fn expected_call_new(tool: impl Into<String>) -> ExpectedCall {
    ExpectedCall::new(tool)
}

implements!(
    ExpectedFile: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(ExpectedText: {
    equals: Option<String>,
    contains: Vec<String>,
    lacks: Vec<String>,
    matches: Option<Pattern>,
    ..
});
implements!(
    ExpectedText: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(FileState: { before: Option<Vec<u8>>, after: Option<Vec<u8>> });
implements!(FileState: Clone + Debug + Default + ThreadSafe + PanicSafe);

implements!(
    Pattern: Clone + Debug + Serialize + DeserializeOwned + TryFrom<String, Error = String>
        + PartialEq + ThreadSafe + PanicSafe
);

variants!(Regression: {
    Worse { case: String, before: f64, now: f64 },
    New { case: String },
    Missing { case: String },
    Grown { measure: &'static str, before: f64, now: f64 },
    ..
});
implements!(Regression: Clone + Debug + PartialEq + Serialize + Error + ThreadSafe + PanicSafe);

fields!(Report: {
    label: String,
    release: Option<String>,
    totals: Totals,
    cases: Vec<CaseReport>,
    ..
});
implements!(Report: Clone + Debug + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(&Report, &Report) -> Vec<Regression> = Report::regressions;
const _: fn(&Report, &Report, u32) -> Vec<Regression> = Report::growth;
const _: fn(&Report, &[Regression]) -> io::Result<String> = Report::to_junit;
const _: fn(&str, Option<String>, Vec<CaseReport>) -> Report = Report::new;
const _: fn(&str) -> Result<Report, ReportError> = Report::from_json;
const _: fn(&Report) -> f64 = Report::pass_rate;

variants!(ReportError: { Newer(u64), Malformed(serde_json::Error), .. });
implements!(ReportError: Debug + Error + From<serde_json::Error> + ThreadSafe);

variants!(Response: { Approve, Deny, Wait, .. });
implements!(
    Response: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Suite: { side_effects: bool, cases: Vec<Case>, .. });
implements!(Suite: Clone + Debug + Default + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(Vec<Case>) -> Suite = Suite::new;

fields!(Totals: {
    trials: usize,
    completed: usize,
    completion: f64,
    tool_success: Option<f64>,
    truncations: usize,
    steps_per_completed: Option<f64>,
    tokens_per_completed: Option<f64>,
    cost_per_completed: Option<f64>,
    ..
});
implements!(Totals: Clone + Debug + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);

fields!(Trial: {
    failures: Vec<String>,
    status: Status,
    answer: Option<String>,
    calls: Vec<String>,
    calls_ok: usize,
    truncations: usize,
    steps: usize,
    tokens: u64,
    cost: Option<f64>,
    seconds: f64,
    conclusions: BTreeMap<String, String>,
    ..
});
implements!(Trial: Clone + Debug + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(&Case, &Run, &BTreeMap<GuestPath, FileState>) -> Trial = Trial::judge;
const _: fn(&Trial) -> bool = Trial::passed;
