//! A report for people.

use console::style;
use indicatif::ProgressBar;
use paddock_agent::eval::{CaseReport, Report, Totals};
use paddock_harness::eval::TrialObserver;
use paddock_harness::text::inert_line;
use parking_lot::Mutex;

use super::{figure, glimpse};
use crate::output;

/// How much of a failure, a call or an answer is shown.
const SHOWN_CHARACTERS: usize = 300;

/// A line for each case and one for all, then what went wrong.
pub(crate) fn table(report: &Report) -> String {
    let agreement = |agree| match agree {
        Some(true) => "yes",
        Some(false) => "no",
        None => "-",
    };
    let mut lines = vec![columns(
        ["PASSED", "TOOLS OK", "CUT", "STEPS", "TOKENS", "COST", "AGREE"].map(str::to_owned),
        "CASE",
    )];
    for case in &report.cases {
        lines.push(row(&case.totals(), agreement(case.agree), &inert_line(&case.name)));
    }
    let all_agree = report.cases.iter().filter_map(|case| case.agree).reduce(|a, b| a && b);
    lines.push(row(&report.totals, agreement(all_agree), "(all)"));
    lines.push(format!(
        "\n{:.0}% completed. Steps, tokens and cost are per completed task.",
        report.pass_rate() * 100.0
    ));
    lines.extend(report.cases.iter().flat_map(troubles));
    lines.join("\n")
}

fn row(totals: &Totals, agree: &str, name: &str) -> String {
    let cells = [
        format!("{}/{}", totals.completed, totals.trials),
        figure(totals.tool_success.map(|share| share * 100.0), 0, "%"),
        totals.truncations.to_string(),
        figure(totals.steps_per_completed, 1, ""),
        figure(totals.tokens_per_completed, 0, ""),
        figure(totals.cost_per_completed, 4, ""),
        agree.to_owned(),
    ];
    columns(cells, name)
}

/// The name comes last, since no width suits every script.
fn columns([passed, tools, cut, steps, tokens, cost, agree]: [String; 7], name: &str) -> String {
    format!(
        "{passed:>7}  {tools:>8}  {cut:>3}  {steps:>5}  {tokens:>7}  {cost:>7}  {agree:5}  {name}"
    )
}

/// The first trial that failed, and the conclusions that differ.
fn troubles(case: &CaseReport) -> Vec<String> {
    let (name, mut lines) = (inert_line(&case.name), Vec::new());
    let detail = |label: &str, text: &str| format!("  {label}{}", glimpse(text, SHOWN_CHARACTERS));
    if let Some(trial) = case.trials.iter().find(|trial| !trial.passed()) {
        lines.push(format!("\n{name} failed:"));
        lines.extend(trial.failures.iter().map(|failure| detail("- ", failure)));
        lines.extend(trial.calls.iter().map(|call| detail("call: ", call)));
        lines.extend(trial.answer.iter().map(|answer| detail("answer: ", answer)));
    }
    for (conclusion, values) in case.disagreements() {
        lines.push(format!("\n{name} disagrees on {}:", inert_line(conclusion)));
        let spelt = values.iter().map(|value| if value.is_empty() { "(nothing)" } else { value });
        lines.extend(spelt.map(|value| detail("- ", value)));
    }
    lines
}

/// Shows a spinner for each trial at a terminal, and then a line with its result.
#[derive(Default)]
pub(crate) struct TrialLines(Mutex<Option<ProgressBar>>);

impl TrialObserver for TrialLines {
    fn began(&self, place: &str) {
        *self.0.lock() = console::user_attended_stderr().then(|| output::progress(place));
    }

    fn ended(&self, place: &str, passed: bool) {
        self.0.lock().take();
        let verdict = if passed { style("passed").green() } else { style("failed").red() };
        output::note(&format!("{place}: {}", verdict.for_stderr()));
    }
}
