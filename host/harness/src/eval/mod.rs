//! Runs suites through the one loop and gate, each trial in a throwaway copy of the workspace.

mod copy;
mod suite;
mod table;
mod trial;

use anyhow::{Context, Result};
use console::style;
use paddock_agent::eval::{CaseReport, Report, Suite};
use paddock_agent::run::Start;

use self::copy::Original;
pub(crate) use self::suite::{load, to_yaml};
pub(crate) use self::table::table;
use self::trial::Bench;
use crate::exit::usage;
use crate::harness::{Harness, Overrides};
use crate::output;
use crate::text::inert_line;
use crate::workspace::Workspace;

/// How a suite is run.
pub(crate) struct Options<'a> {
    /// What the report calls it.
    pub label: &'a str,
    /// How often each case runs.
    pub repeat: usize,
    /// `--model` and `--base-url`.
    pub overrides: Overrides,
    /// Asks the model even where a case has replies of its own.
    pub live: bool,
    /// Changes each copy, such as the files under its [`Workspace::instruction`].
    pub prepare: &'a (dyn Fn(&Workspace) -> Result<()> + Sync),
    /// Changes the start of each run.
    pub adjust: &'a (dyn Fn(&mut Start) + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        let overrides = Overrides::new();
        Self { label: "", repeat: 1, overrides, live: false, prepare: &|_| Ok(()), adjust: &|_| {} }
    }
}

/// Runs every case of `suite` with the plugins, policy and instructions of `harness`.
pub(crate) async fn run(harness: &Harness, suite: &Suite, options: &Options<'_>) -> Result<Report> {
    // A suite that was made in code has not been through `load`.
    if let Some(problem) = suite::problems(suite, harness.catalog()).first() {
        return Err(usage(&problem.message));
    }
    let original = Original::read(harness.catalog())?;
    let bench = Bench { harness, original, side_effects: suite.side_effects, options };
    let (mut numbers, all) = (1.., suite.cases.len().saturating_mul(options.repeat));
    let mut cases = Vec::new();
    for case in &suite.cases {
        let mut trials = Vec::new();
        for number in numbers.by_ref().take(options.repeat) {
            let place = format!("[{number}/{all}] {}", inert_line(&case.name));
            let spinner = console::user_attended_stderr().then(|| output::progress(&place));
            let trial = bench.trial(case).await;
            drop(spinner);
            let trial = trial.with_context(|| format!("cannot run the case `{}`", case.name))?;
            let verdict =
                if trial.passed() { style("passed").green() } else { style("failed").red() };
            output::note(&format!("{place}: {}", verdict.for_stderr()));
            trials.push(trial);
        }
        cases.push(CaseReport::new(&case.name, trials));
    }
    Ok(Report::new(options.label, harness.version(), cases))
}
