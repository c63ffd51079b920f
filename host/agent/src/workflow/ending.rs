//! How a root ends.

use super::{Job, JobStatus, Role, Route, Tree, Verdict};
use crate::prompts::say;
use crate::run::{Ending, Status};

impl Tree<'_> {
    /// The answer and the ending of a tree in which nothing is left to do.
    pub(super) fn conclusion(&self) -> (String, Ending) {
        let jobs = (0..self.jobs().len()).map(Role::Worker);
        let mut lanes: Vec<_> = jobs.zip(self.job_statuses()).collect();
        if *self.route == Route::Plan {
            let own = if lanes.is_empty() { Role::Planner } else { Role::Summary };
            lanes.push((own, self.status_of(own)));
        }
        let answer = match lanes.last() {
            Some((last, JobStatus::Done)) => self.answer(*last).to_owned(),
            _ => self.so_far(),
        };
        let faults = lanes.iter().filter_map(|(lane, status)| match status {
            JobStatus::Failed(reason) => {
                Some(format!("{} failed: {reason:.1000}", self.title(*lane)))
            }
            JobStatus::Blocked(id) => Some(format!("{} is blocked by {id}", self.title(*lane))),
            _ => None,
        });
        let faults = faults.collect::<Vec<_>>().join("\n");
        let error = format!("{faults}\nResume the run to try again from there.");
        let ending = match self.route {
            _ if faults.is_empty() => Ending::Finished,
            Route::Workflow { .. } if !self.broke_down() => {
                Ending::Limit { reason: error, partial: answer.clone() }
            }
            _ => Ending::Failed { error, fallback: Some(answer.clone()) },
        };
        (answer, ending)
    }

    /// Whether the latest child met an error, rather than a limit.
    fn broke_down(&self) -> bool {
        self.root.family.children.last().zip(self.runs.last()).is_some_and(|(child, run)| {
            matches!(child.verdict, Some(Verdict::Failed(_))) && run.status() == Status::Failed
        })
    }

    /// What the user gets in place of a final answer: the results of the jobs that are done.
    pub(super) fn so_far(&self) -> String {
        let all = self.jobs().iter().zip(self.job_statuses()).enumerate();
        let done = all.filter(|(_, (_, status))| *status == JobStatus::Done);
        let line = |(index, (job, _)): (usize, (&Job, _))| {
            format!("- {}: {}", job.id, self.answer(Role::Worker(index)).trim())
        };
        match done.map(line).collect::<Vec<_>>().join("\n") {
            results if results.is_empty() => say!("endings/nothing-yet"),
            results => say!("endings/so-far", results = results),
        }
    }
}
