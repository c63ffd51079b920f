//! What came of a suite. The JSON of a [`Report`] is also the stored format of a baseline.

use std::collections::{BTreeMap, BTreeSet};

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};

use super::recorded::figures;
use super::{Case, FileState, model_calls};
use crate::model::Stop;
use crate::run::{Call, CallStatus, Run, Status, Step};

const FORMAT: u64 = 1;

/// The results of a suite.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    format: u64,
    /// What was evaluated.
    pub label: String,
    /// The version of the instructions.
    pub release: Option<String>,
    /// The figures over all trials.
    pub totals: Totals,
    /// In the suite's order.
    pub cases: Vec<CaseReport>,
}

/// The results of one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseReport {
    /// The case's name.
    pub name: String,
    /// Whether its trials reached the same conclusions. `None` if it ran once.
    pub agree: Option<bool>,
    /// One for each time that it ran.
    pub trials: Vec<Trial>,
}

/// One run of a case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The expectations that it did not meet.
    pub failures: Vec<String>,
    /// How it ended.
    pub status: Status,
    /// The run's final answer.
    pub answer: Option<String>,
    /// Each call's tool, arguments and status.
    pub calls: Vec<String>,
    /// How many of those succeeded.
    pub calls_ok: usize,
    /// The steps whose request was cut to fit, or whose reply met the cap.
    pub truncations: usize,
    /// The model's replies.
    pub steps: usize,
    /// Sent and received.
    pub tokens: u64,
    /// At the configured prices.
    pub cost: Option<f64>,
    /// How long the run worked.
    pub seconds: f64,
    /// What it concluded, by name. A pattern that finds nothing gives an empty text.
    pub conclusions: BTreeMap<String, String>,
}

/// Figures over some trials. Those per completed task include what the failed ones spent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// How many there are.
    pub trials: usize,
    /// How many met every expectation.
    pub completed: usize,
    /// The share that did.
    pub completion: f64,
    /// The share of calls that succeeded, if there were any.
    pub tool_success: Option<f64>,
    /// The steps that were cut, in all.
    pub truncations: usize,
    /// Steps for each completed task.
    pub steps_per_completed: Option<f64>,
    /// Tokens for each completed task.
    pub tokens_per_completed: Option<f64>,
    /// Cost for each completed task.
    pub cost_per_completed: Option<f64>,
}

/// Why a text is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReportError {
    /// A later version of Paddock wrote it.
    #[error("it has format {0}, and this version of Paddock reads {FORMAT}; upgrade Paddock")]
    Newer(u64),
    /// It is something else, or damaged.
    #[error("it is not a report of `paddock eval`: {0}")]
    Malformed(#[from] serde_json::Error),
}

impl Report {
    /// Adds up `cases`.
    pub fn new(label: &str, release: Option<String>, cases: Vec<CaseReport>) -> Self {
        let totals = Totals::of(cases.iter().flat_map(|case| &case.trials));
        Self { format: FORMAT, label: label.to_owned(), release, totals, cases }
    }

    /// Reads a saved report.
    pub fn from_json(text: &str) -> Result<Self, ReportError> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        match serde_json::from_str(text)? {
            Header { format } if format > FORMAT => Err(ReportError::Newer(format)),
            _ => Ok(serde_json::from_str(text)?),
        }
    }

    /// The share of trials that met every expectation, from 0 to 1.
    pub fn pass_rate(&self) -> f64 {
        self.totals.completion
    }
}

impl CaseReport {
    /// Gathers the trials of the case `name`.
    pub fn new(name: &str, trials: Vec<Trial>) -> Self {
        let mut case = Self { name: name.to_owned(), agree: None, trials };
        case.agree = (case.trials.len() > 1).then(|| case.disagreements().is_empty());
        case
    }

    /// The figures over its trials.
    pub fn totals(&self) -> Totals {
        Totals::of(&self.trials)
    }

    /// The conclusions on which its trials differ, each with the values that it took.
    pub fn disagreements(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut values = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (name, value) in self.trials.iter().flat_map(|trial| &trial.conclusions) {
            values.entry(name).or_default().insert(value);
        }
        values.retain(|_, values| values.len() > 1);
        values
    }
}

impl Trial {
    /// Holds `run` against `case`. `files` has those that the case has expectations on.
    pub fn judge(case: &Case, run: &Run, files: &BTreeMap<GuestPath, FileState>) -> Self {
        let shown = |call: &Call| {
            let args = call.args().cloned().unwrap_or_default();
            format!("{} {args} ({})", call.name, call.status())
        };
        Self {
            failures: case.expect.failures(run, files),
            status: run.status(),
            answer: run.answer().map(str::to_owned),
            calls: model_calls(run).map(shown).collect(),
            calls_ok: model_calls(run).filter(|call| call.status() == CallStatus::Ok).count(),
            truncations: run.tree().flat_map(|run| &run.steps).filter(|step| was_cut(step)).count(),
            steps: run.replies(),
            tokens: run.tokens(),
            cost: run.cost,
            seconds: run.worked.as_secs_f64(),
            conclusions: conclusions(case, run),
        }
    }

    /// Whether it met every expectation.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }
}

fn was_cut(Step { fit, reply, .. }: &Step) -> bool {
    fit.cut_results + fit.dropped_steps > 0 || reply.stop == Stop::Cut
}

/// How it ended, what it did to the world, and the case's own picks or else the answer's figures.
fn conclusions(case: &Case, run: &Run) -> BTreeMap<String, String> {
    let answer = run.answer().unwrap_or_default();
    let acted = |call: &&Call| {
        call.status() == CallStatus::Ok && call.beginning.as_ref().is_some_and(|it| !it.read_only)
    };
    let mut actions: Vec<&str> = model_calls(run).filter(acted).map(|call| &*call.name).collect();
    actions.sort_unstable();
    let mut found = BTreeMap::from([
        ("(status)".to_owned(), run.status().to_string()),
        ("(actions)".to_owned(), actions.join(" ")),
    ]);
    for (name, pattern) in &case.conclusions {
        found.insert(name.clone(), pattern.pick(answer).unwrap_or_default().trim().to_lowercase());
    }
    if case.conclusions.is_empty() {
        found.insert("(figures)".to_owned(), figures(&answer.to_lowercase()).join(" "));
    }
    found
}

impl Totals {
    pub(super) fn of<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let trials: Vec<&Trial> = trials.into_iter().collect();
        let sum = |figure: fn(&Trial) -> f64| trials.iter().copied().map(figure).sum::<f64>();
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let completed = trials.iter().filter(|trial| trial.passed()).count();
        let each = |total: f64| ratio(total, completed as f64);
        Self {
            trials: trials.len(),
            completed,
            completion: ratio(completed as f64, trials.len() as f64).unwrap_or_default(),
            tool_success: ratio(sum(|it| it.calls_ok as f64), sum(|it| it.calls.len() as f64)),
            truncations: trials.iter().map(|it| it.truncations).fold(0, usize::saturating_add),
            steps_per_completed: each(sum(|it| it.steps as f64)),
            tokens_per_completed: each(sum(|it| it.tokens as f64)),
            cost_per_completed: (trials.iter().filter_map(|it| it.cost))
                .reduce(|total, cost| total + cost)
                .and_then(each),
        }
    }
}
