//! Holds a report against an earlier one.

use serde::Serialize;

use super::{CaseReport, Report, Totals};

/// One way in which a report is worse than its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Regression {
    /// A case passes less often.
    #[error("`{case}` passes {:.0}% of the time, down from {:.0}%", now * 100.0, before * 100.0)]
    Worse {
        /// The case's name.
        case: String,
        /// Its pass rate in the baseline.
        before: f64,
        /// Its pass rate now.
        now: f64,
    },
    /// A case fails, and the baseline does not excuse it.
    #[error("`{case}` fails, and is not in the baseline")]
    New {
        /// The case's name.
        case: String,
    },
    /// A case has gone, which would otherwise be a way to hide its failure.
    #[error("`{case}` is in the baseline and was not run")]
    Missing {
        /// The case's name.
        case: String,
    },
    /// A completed task takes more than it did.
    #[error("{measure} per completed task grew by {:.0}%", (now / before - 1.0) * 100.0)]
    Grown {
        /// `steps`, `tokens` or `cost`.
        measure: &'static str,
        /// In the baseline.
        before: f64,
        /// Now.
        now: f64,
    },
}

impl Report {
    /// The cases that do worse than in `baseline`. One that does better makes up for none.
    pub fn regressions(&self, baseline: &Self) -> Vec<Regression> {
        let worse = self.cases.iter().filter_map(|report| {
            let (case, now) = (report.name.clone(), report.totals().completion);
            match baseline.case(&case).map(|before| before.totals().completion) {
                Some(before) => (now < before).then_some(Regression::Worse { case, before, now }),
                None => (now < 1.0).then_some(Regression::New { case }),
            }
        });
        let gone = baseline.cases.iter().filter(|case| self.case(&case.name).is_none());
        worse.chain(gone.map(|case| Regression::Missing { case: case.name.clone() })).collect()
    }

    /// What a completed task takes over `percent` more of, in the cases that both reports have.
    pub fn growth(&self, baseline: &Self, percent: u32) -> Vec<Regression> {
        let (before, now) = (baseline.shared_with(self), self.shared_with(baseline));
        let measures = [
            ("steps", before.steps_per_completed, now.steps_per_completed),
            ("tokens", before.tokens_per_completed, now.tokens_per_completed),
            ("cost", before.cost_per_completed, now.cost_per_completed),
        ];
        // Sums of the same costs can differ in their last digits.
        let factor = 1.0 + f64::from(percent) / 100.0 + 1e-9;
        let grown = |(measure, before, now): (_, Option<f64>, Option<f64>)| {
            let (before, now) = before.zip(now)?;
            (now > before * factor).then_some(Regression::Grown { measure, before, now })
        };
        measures.into_iter().filter_map(grown).collect()
    }

    fn case(&self, name: &str) -> Option<&CaseReport> {
        self.cases.iter().find(|case| case.name == name)
    }

    fn shared_with(&self, other: &Self) -> Totals {
        let shared = self.cases.iter().filter(|case| other.case(&case.name).is_some());
        Totals::of(shared.flat_map(|case| &case.trials))
    }
}
