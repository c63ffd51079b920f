//! A report as JUnit XML.

use std::io;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Regression, Report, Trial};

impl Report {
    /// One test for each trial, and a failed one for each of `regressions`.
    pub fn to_junit(&self, regressions: &[Regression]) -> io::Result<String> {
        let mut suite = TestSuite::new(xml(&self.label));
        for case in &self.cases {
            for (number, trial) in (1..).zip(&case.trials) {
                let mut test = match case.trials.len() {
                    1 => test_of(&case.name, trial),
                    _ => test_of(&format!("{} #{number}", case.name), trial),
                };
                test.set_classname(xml(&self.label));
                suite.add_test_case(test);
            }
        }
        for regression in regressions {
            let text = regression.to_string();
            suite.add_test_case(TestCase::new(xml(&format!("regression: {text}")), failed(&text)));
        }
        let mut report = quick_junit::Report::new("paddock eval");
        report.add_test_suite(suite).to_string().map_err(io::Error::other)
    }
}

fn test_of(name: &str, trial: &Trial) -> TestCase {
    let status = match trial.passed() {
        true => TestCaseStatus::success(),
        false => failed(&trial.failures.join("; ")),
    };
    let said: Vec<&str> = trial.calls.iter().chain(&trial.answer).map(String::as_str).collect();
    let mut test = TestCase::new(xml(name), status);
    test.set_time(Duration::try_from_secs_f64(trial.seconds).unwrap_or_default());
    test.set_system_out(xml(&said.join("\n")));
    test
}

fn failed(why: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message(xml(why));
    status
}

/// The crate drops the control characters that XML forbids, but not these two.
fn xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
