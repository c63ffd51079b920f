//! What the root makes of a child that has stopped.

use super::{Move, Role, Tree, Verdict, budget, plan};
use crate::context::review::remark;
use crate::gate::Offer;
use crate::prompts::say;
use crate::run::{Call, CallStatus, Ending, Outcome, Resolution, Run, Status};

impl Tree<'_> {
    /// The moves that close the child `number`. None while it can go on.
    pub(super) fn review(&self, number: usize, tools: &[Offer<'_>]) -> Vec<Move> {
        let (role, run) = (self.root.family.children[number].role, &self.runs[number]);
        let answer = run.answer().unwrap_or_default();
        let failed = || Verdict::Failed(run.error().unwrap_or_default().to_owned());
        let verdict = match (run.status(), role) {
            (Status::Running | Status::Waiting | Status::Cancelled, _) => return Vec::new(),
            (Status::Limit, _) if self.steps_left(role) == Some(0) => {
                let most = self.job(role).and_then(|job| job.max_steps).unwrap_or_default();
                Verdict::Failed(format!("it had no answer after step {most} of {most}"))
            }
            (Status::Limit, _) if budget::needs_more(run) => return Vec::new(),
            (_, Role::Checker(_)) => self.review_checker(role, run).unwrap_or_else(failed),
            (Status::Limit | Status::Failed, _) => failed(),
            (Status::Finished, _) if matches!(run.ending, Some(Ending::Unanswered(_))) => {
                Verdict::Rejected(answer.to_owned())
            }
            (Status::Finished, Role::Planner) => match plan::read(answer, tools) {
                Ok(jobs) => {
                    return vec![Move::Closed(number, Verdict::Accepted), Move::Planned(jobs)];
                }
                Err(problem) => Verdict::Rejected(problem),
            },
            (Status::Finished, Role::Worker(_)) => verdict(
                self.job(role).and_then(|job| job.check.objection(&self.calls(role), answer)),
            ),
            (Status::Finished, Role::Judge(_)) => verdict(judgement(answer)),
            (Status::Finished, Role::Summary) => Verdict::Accepted,
        };
        vec![Move::Closed(number, verdict)]
    }

    /// The moves that hand a reviewer's comment to the job that wrote last, for another try.
    pub fn send_back(&self, resolution: &Resolution) -> Vec<Move> {
        let children = &self.root.family.children;
        let latest = || {
            let (writer, ..) = self.root.held_calls().pop()?;
            let lane = children.iter().find(|child| child.id == writer.id)?.role.lane();
            children.iter().rposition(|child| child.role.lane() == lane)
        };
        let rejection = latest().zip(remark(resolution));
        let rejection =
            rejection.map(|(child, words)| Move::Closed(child, Verdict::Rejected(words)));
        rejection.into_iter().chain([Move::Retried]).collect()
    }

    /// The calls of every try of `lane`, nested ones included.
    pub(super) fn calls(&self, lane: Role) -> Vec<&Call> {
        let calls = self.tries(lane).flat_map(|(_, run)| &run.calls);
        calls.filter(|call| call.purpose.is_none() || call.caller().is_some()).collect()
    }

    /// `None` if the tool never had its say, which another try by the model would not cure.
    fn review_checker(&self, role: Role, run: &Run) -> Option<Verdict> {
        let (checker, call) = (self.job(role)?.check.tool.as_ref()?, run.calls.first()?);
        let tool = &checker.name;
        let objection = match (call.status(), call.outcome.as_ref()?) {
            (CallStatus::Ok, outcome) => {
                let output = outcome.output().unwrap_or_default();
                let lacks =
                    |what| say!("workflow/output-lacks", tool = tool, what = what, output = output);
                checker.misses(output).map(lacks)
            }
            (CallStatus::Error, Outcome::Failed(_) | Outcome::Invalid(_)) => {
                Some(say!("workflow/checker-failed", tool = tool, error = run.error()?))
            }
            _ => return None,
        };
        Some(verdict(objection))
    }
}

fn verdict(objection: Option<String>) -> Verdict {
    objection.map_or(Verdict::Accepted, Verdict::Rejected)
}

/// A judge's objection. Whatever does not open with the word PASS is one.
fn judgement(answer: &str) -> Option<String> {
    let first = answer.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    let passed = first.is_some_and(|word| word.eq_ignore_ascii_case("pass"));
    (!passed).then(|| say!("workflow/judged", words = answer.trim()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_opening_pass_passes() {
        for answer in ["PASS", "**Pass.** All is there.", "\npass：好"] {
            assert_eq!(super::judgement(answer), None, "{answer}");
        }
        for answer in ["FAIL: it would PASS with a date", "Passable", "It does not pass.", "…"] {
            assert!(super::judgement(answer).is_some(), "{answer}");
        }
    }
}
