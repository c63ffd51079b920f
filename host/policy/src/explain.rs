//! Why a decision came out as it did.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::part::ActionPart;
use crate::{Action, Basis, Decision, Exec, Imagined, Outcome, Policy, Situation, Verdict};

/// A decision with its working. It holds text from plugins and models as it came.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// What [`Policy::decide`] answers.
    pub decision: Decision,
    /// Each piece of the action that was judged.
    pub steps: Vec<StepTrace>,
}

/// How a call, one path of a diff, or one reading of a request was judged.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepTrace {
    /// Such as `write notes/a.md (created)`.
    pub action: String,
    /// Every rule for this action, plugin and tool. None is tried outside the grants.
    pub rules: Vec<RuleTrace>,
    /// The answer for this piece alone.
    pub decision: Decision,
    /// Why that answer won.
    pub why: String,
}

/// What became of one rule.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleTrace {
    /// Its place in `rules`, counted from zero.
    pub index: usize,
    /// The rule on one line.
    pub rule: String,
    /// What its `when` gave.
    pub outcome: Outcome,
}

impl Policy {
    /// Judges `action` as [`decide`](Self::decide) does, and shows the working.
    pub fn explain(&self, situation: &Situation<'_>, action: &Action) -> Explanation {
        let mut steps = Vec::new();
        ActionPart::each(action, |part| steps.push(self.trace(situation, part)));
        Explanation { decision: self.decide(situation, action), steps }
    }

    /// Judges `exec` as [`decide_exec`](Self::decide_exec) does, and shows the working.
    pub fn explain_exec(&self, situation: &Situation<'_>, exec: &Exec) -> Explanation {
        let step = self.trace(situation, ActionPart::Exec(exec));
        Explanation { decision: step.decision.clone(), steps: vec![step] }
    }

    fn trace(&self, situation: &Situation<'_>, part: ActionPart<'_>) -> StepTrace {
        let mut rules = Vec::new();
        let decision = self.judge(situation, part, &mut |index, rule, outcome| {
            rules.push(RuleTrace { index, rule: rule.to_string(), outcome: outcome.clone() });
        });
        let action = match part {
            ActionPart::Call => format!("call {}", situation.caller.tool),
            _ => part.to_string(),
        };
        StepTrace { action, why: why(&decision, &rules), rules, decision }
    }
}

impl Imagined {
    /// With its arguments, and those of its earlier calls, as they would reach their tools.
    /// `convert` is given a tool's name and the arguments that are written for it.
    pub fn map_args(mut self, convert: impl Fn(&str, Value) -> Value) -> Self {
        let own = self.tool.as_deref();
        let earlier = self.calls.iter_mut().map(|it| (it.tool.as_deref().or(own), &mut it.args));
        for (tool, args) in earlier.chain([(own, &mut self.args)]) {
            if let Some(Value::Object(converted)) = tool.map(|it| convert(it, args.clone().into()))
            {
                *args = converted;
            }
        }
        self
    }
}

fn why(decision: &Decision, rules: &[RuleTrace]) -> String {
    let matched = rules.iter().filter(|rule| rule.outcome == Outcome::Matched).count();
    let fixed = match decision.basis {
        Basis::Rule(index) if matched == 1 => return format!("only rule {} matches", index + 1),
        Basis::Rule(index) => {
            return format!("rule {} is the strictest of the {matched} that match", index + 1);
        }
        Basis::BrokenRule(_) => "a rule that cannot be evaluated denies",
        Basis::NotGranted => "grants are the ceiling, so no rule is tried",
        Basis::Hidden => "what is hidden is out of reach, so no rule is tried",
        Basis::ReadOnly => "a read-only tool is held to its word, so no rule is tried",
        Basis::Sandbox => "no grant or rule can allow this",
        Basis::RequiresApproval => "`requires_human_approval` asks, and no rule denies",
        Basis::PrivateData => {
            "private data asks before it leaves, unless a rule says `with_private`"
        }
        Basis::Remembered => "a remembered answer settles an ask that no rule spells out",
        Basis::UnknownEffect => "an effect whose outcome is unknown is never repeated unasked",
        Basis::Guidance => "a change to an AGENTS.md always asks, and no rule denies",
        Basis::Default if decision.verdict == Verdict::Ask => {
            "no rule matches, and effects ask by default"
        }
        Basis::Default => "no rule matches, and this is allowed by default",
    };
    fixed.to_owned()
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.decision.verdict, self.decision.reason)?;
        if let Some(grant) = &self.decision.missing_grant {
            write!(f, "\nmissing grant: {grant}")?;
        }
        for step in &self.steps {
            write!(f, "\n\n{}", step.action)?;
            for RuleTrace { index, rule, outcome } in &step.rules {
                write!(f, "\n  rule {} ", index + 1)?;
                match outcome {
                    Outcome::Matched => write!(f, "matches: {rule}"),
                    Outcome::NotMatched => write!(f, "does not match: {rule}"),
                    Outcome::Failed(problem) => write!(f, "fails: {rule}\n    {problem}"),
                }?;
            }
            write!(f, "\n  {}: {}", step.decision.verdict, step.why)?;
        }
        Ok(())
    }
}
