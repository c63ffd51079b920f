//! What must hold before a job is done.

use regex::Regex;
use serde_json::Value;

use super::flaw::{Flaw, find_tool};
use super::{Check, Checker};
use crate::gate::Offer;
use crate::prompts::say;
use crate::run::{Call, CallStatus};

/// Stands for the job's answer in a checker's arguments.
const ANSWER: &str = "{answer}";

impl Check {
    /// Why `calls` and `answer` fall short, as far as can be told without a tool or a model.
    pub(super) fn objection(&self, calls: &[&Call], answer: &str) -> Option<String> {
        let succeeded =
            |tool: &str| calls.iter().any(|it| it.name == tool && it.status() == CallStatus::Ok);
        let uncalled = self.called.iter().filter(|tool| !succeeded(tool));
        let mut reasons: Vec<_> =
            uncalled.map(|tool| say!("workflow/not-called", tool = tool)).collect();
        let lacking = lacks(answer, &self.contains, self.matches.as_deref());
        reasons.extend(lacking.map(|what| say!("workflow/answer-lacks", what = what)));
        (!reasons.is_empty()).then(|| reasons.join(" "))
    }

    /// What would keep it from ever passing, in a job that has `own` of the `tools`.
    pub(super) fn flaws(&self, own: Option<&[String]>, tools: &[Offer<'_>]) -> Vec<Flaw> {
        let mut flaws = Vec::from_iter(pattern_flaw(self.matches.as_deref()));
        for (index, name) in self.called.iter().enumerate() {
            let withheld = own.is_some_and(|own| !own.contains(name));
            let problem = find_tool(name, tools).err().or_else(|| {
                withheld.then(|| format!("`{name}` cannot be called here; add it to `tools`"))
            });
            flaws.extend(problem.map(|it| Flaw::new(format!("called/{index}"), it)));
        }
        if self.judge.as_ref().is_some_and(|condition| condition.trim().is_empty()) {
            flaws.push(Flaw::new("judge", "the condition is empty; say what must be true"));
        }
        let of_checker = self.tool.iter().flat_map(|checker| checker.flaws(tools));
        flaws.extend(of_checker.map(|flaw| flaw.under("tool")));
        flaws
    }
}

impl Checker {
    /// The arguments with which `answer` is checked.
    pub(super) fn arguments(&self, answer: &str) -> Value {
        fn fill(value: &mut Value, answer: &str) {
            match value {
                Value::String(text) => *text = text.replace(ANSWER, answer),
                Value::Array(items) => items.iter_mut().for_each(|it| fill(it, answer)),
                Value::Object(fields) => fields.values_mut().for_each(|it| fill(it, answer)),
                _ => {}
            }
        }
        let mut args = Value::Object(self.args.clone());
        fill(&mut args, answer);
        args
    }

    /// What its `output` should hold and does not.
    pub(super) fn misses(&self, output: &str) -> Option<String> {
        let missing: Vec<_> = lacks(output, &self.contains, self.matches.as_deref()).collect();
        (!missing.is_empty()).then(|| missing.join(", "))
    }

    fn flaws(&self, tools: &[Offer<'_>]) -> Vec<Flaw> {
        let mut flaws = Vec::from_iter(pattern_flaw(self.matches.as_deref()));
        let written = Value::Object(self.args.clone());
        match find_tool(&self.name, tools).map(|tool| tool.signature.check(&written)) {
            Ok(Ok(_)) => {}
            // Whether an answer fits the schema is known only once there is one.
            Ok(Err(mismatches)) => {
                flaws.extend(mismatches.iter().filter(|it| !it.sent.contains(ANSWER)).map(|it| {
                    let (field, expected) = (&it.field, &it.expected);
                    Flaw::new(
                        "args",
                        format!("the argument `{field}` is wrong: expected {expected}"),
                    )
                }));
            }
            Err(message) => flaws.push(Flaw::new("name", message)),
        }
        flaws
    }
}

/// Each thing that `text` should hold and does not, in words.
fn lacks(text: &str, parts: &[String], pattern: Option<&str>) -> impl Iterator<Item = String> {
    let absent = parts.iter().filter(|part| !text.contains(*part));
    let unmatched = pattern.filter(|it| !Regex::new(it).is_ok_and(|regex| regex.is_match(text)));
    let unmatched = unmatched.map(|pattern| say!("workflow/pattern", pattern = pattern));
    absent.map(|part| say!("workflow/text", text = part)).chain(unmatched)
}

fn pattern_flaw(pattern: Option<&str>) -> Option<Flaw> {
    let error = Regex::new(pattern?).err()?.to_string();
    // The lines before the last draw the pattern.
    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Some(Flaw::new("matches", format!("this is no regular expression: {cause}")))
}
