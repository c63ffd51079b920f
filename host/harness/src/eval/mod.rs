//! Runs suites through the one loop and gate, each trial in a temporary copy of the workspace.

mod copy;
mod skill;
mod suite;
mod trial;

use anyhow::{Context, Result};
use paddock_agent::eval::{CaseReport, Report, Suite};
use paddock_agent::run::Start;

use self::copy::Original;
use self::trial::TrialRunner;
use crate::error::usage;
use crate::harness::{Harness, ModelOverrides};
use crate::text::inert_line;

pub use self::skill::Comparison;
pub use self::skill::SkillEval;
pub use self::suite::load;
pub use self::suite::to_yaml;

/// Follows the trials of a suite. `place` is such as `[2/10] refund`, and is inert.
pub trait TrialObserver: Sync {
    fn began(&self, _place: &str) {}
    fn ended(&self, _place: &str, _passed: bool) {}
}

impl TrialObserver for () {}

/// How a suite is run.
pub struct Options<'a> {
    /// What the report calls it.
    pub label: &'a str,
    /// How often each case runs.
    pub repeat: usize,
    /// `--model` and `--base-url`.
    pub overrides: ModelOverrides,
    /// Asks the model even where a case has replies of its own.
    pub live: bool,

    /// Is told as each trial begins and ends.
    pub observer: &'a dyn TrialObserver,
    /// Changes the start of each run.
    pub adjust: &'a (dyn Fn(&mut Start) + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        let overrides = ModelOverrides::new();
        Self { label: "", repeat: 1, overrides, live: false, observer: &(), adjust: &|_| {} }
    }
}

/// Runs every case of `suite` with the plugins, policy and instructions of `harness`.
pub async fn run(harness: &Harness, suite: &Suite, options: &Options<'_>) -> Result<Report> {
    // A suite that was made in code has not been through `load`.
    if let Some(problem) = suite::problems(suite, harness.catalog()).first() {
        return Err(usage(&problem.message));
    }
    let original = Original::read(harness.catalog())?;
    let runner = TrialRunner { harness, original, side_effects: suite.side_effects, options };
    let (mut numbers, all) = (1.., suite.cases.len().saturating_mul(options.repeat));
    let mut cases = Vec::new();
    for case in &suite.cases {
        let mut trials = Vec::new();
        for number in numbers.by_ref().take(options.repeat) {
            let place = format!("[{number}/{all}] {}", inert_line(&case.name));
            options.observer.began(&place);
            let trial = runner.trial(case).await;

            let trial = trial.with_context(|| format!("cannot run the case `{}`", case.name))?;
            options.observer.ended(&place, trial.passed());
            trials.push(trial);
        }
        cases.push(CaseReport::new(&case.name, trials));
    }
    Ok(Report::new(options.label, harness.version(), cases))
}
