//! How each job stands, and so what comes next.

use super::{Child, Job, Role, Route, Verdict};
use crate::run::{Goal, Run, Status};

/// The first plan, and two corrections.
const PLANS: usize = 3;
/// A job with no step limit of its own is sent back once.
const TRIES: usize = 2;

/// A root and its children, seen together.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tree<'a> {
    /// The run at the top.
    pub root: &'a Run,
    /// Where its jobs come from.
    pub route: &'a Route,
    /// The user's words.
    pub(super) task: &'a str,
    pub(super) runs: &'a [Run],
}

/// How a job stands, or the planning, or the summing up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobStatus {
    /// It needs a job that is not done yet.
    Pending,
    /// A child in this role comes next.
    Ready(Role),
    /// The child with this number has yet to end.
    Open(usize),
    /// It passed its check.
    Done,
    /// It did not, for this reason.
    Failed(String),
    /// It needs the job with this id, which failed.
    Blocked(String),
}

impl<'a> Tree<'a> {
    /// The tree under `root`, if that follows a route.
    pub fn of(root: &'a Run) -> Option<Self> {
        let Goal::Route { task, route } = &root.start.goal else { return None };
        Some(Self { root, route, task, runs: &root.family.runs })
    }

    /// The stages or subtasks, each after those that it needs. None until there is a valid plan.
    pub fn jobs(&self) -> &'a [Job] {
        match self.route {
            Route::Workflow { stages, .. } => stages,
            Route::Plan => &self.root.family.plan,
        }
    }

    /// The children that do or check the work of `lane`, with their runs, oldest first.
    pub fn lane(&self, lane: Role) -> impl DoubleEndedIterator<Item = (&'a Child, &'a Run)> {
        let all = self.root.family.children.iter().zip(self.runs);
        all.filter(move |(child, _)| child.role.lane() == lane)
    }

    /// All that is ready or open, the most urgent first. Empty when nothing is left to do.
    pub(super) fn queue(&self) -> Vec<JobStatus> {
        let is_live = |it: &JobStatus| matches!(it, JobStatus::Ready(_) | JobStatus::Open(_));
        let mut queue = self.job_statuses();
        if *self.route == Route::Plan && !queue.iter().any(is_live) {
            queue.push(self.status_of(if queue.is_empty() {
                Role::Planner
            } else {
                Role::Summary
            }));
        }
        queue.retain(is_live);
        queue
    }

    /// How `lane` stands, once all that it needs is done. Its latest child decides.
    pub(super) fn status_of(&self, lane: Role) -> JobStatus {
        let mut children = self.root.family.children.iter().enumerate();
        let Some((number, last)) = children.rfind(|(_, child)| child.role.lane() == lane) else {
            return JobStatus::Ready(lane);
        };
        match &last.verdict {
            None => JobStatus::Open(number),
            Some(Verdict::Withdrawn) => JobStatus::Ready(last.role),
            Some(Verdict::Accepted) => {
                self.next_check(last.role).map_or(JobStatus::Done, JobStatus::Ready)
            }
            Some(Verdict::Failed(reason)) => JobStatus::Failed(reason.clone()),
            Some(Verdict::Rejected(reason)) => match self.used_up(lane) {
                Some(limit) => JobStatus::Failed(format!("it fell short after {limit}: {reason}")),
                None => JobStatus::Ready(lane),
            },
        }
    }

    fn next_check(&self, passed: Role) -> Option<Role> {
        let check = &self.job(passed)?.check;
        match passed {
            Role::Worker(job) if check.tool.is_some() => Some(Role::Checker(job)),
            Role::Worker(job) | Role::Checker(job) => {
                check.judge.as_ref().map(|_| Role::Judge(job))
            }
            _ => None,
        }
    }

    /// The limit that keeps `lane` from another try, in words.
    fn used_up(&self, lane: Role) -> Option<String> {
        if let Some(most) = self.job(lane).and_then(|job| job.max_steps) {
            return (self.steps_left(lane) == Some(0)).then(|| format!("step {most} of {most}"));
        }
        let most = if lane == Role::Planner { PLANS } else { TRIES };
        let tries = self.tries(lane).filter(|(child, _)| child.steps() > 0).count();
        (tries >= most).then(|| format!("{most} tries"))
    }

    /// What is left of the step limit that holds for `role`, if one does.
    pub(super) fn steps_left(&self, role: Role) -> Option<usize> {
        let most = self.job(role).filter(|_| role == role.lane())?.max_steps?;
        Some(most.saturating_sub(self.tries(role).map(|(child, _)| child.steps()).sum()))
    }

    /// The job that `role` does or checks.
    pub fn job(&self, role: Role) -> Option<&'a Job> {
        let Role::Worker(index) = role.lane() else { return None };
        self.jobs().get(index)
    }

    /// The children that do the work of `lane` themselves.
    pub(super) fn tries(
        &self,
        lane: Role,
    ) -> impl DoubleEndedIterator<Item = (&'a Child, &'a Run)> {
        self.lane(lane).filter(move |(child, _)| child.role == lane)
    }

    /// The answer of the latest try of `lane` that has finished.
    pub(super) fn answer(&self, lane: Role) -> &'a str {
        let finished = self.tries(lane).rfind(|(_, run)| run.status() == Status::Finished);
        finished.and_then(|(_, run)| run.answer()).unwrap_or_default()
    }

    /// What a child in `role` is called, such as `stage locate`.
    pub fn title(&self, role: Role) -> String {
        let id = self.job(role).map_or("", |job| &job.id);
        match role {
            Role::Planner => "plan".to_owned(),
            Role::Worker(_) => format!("{} {id}", self.route.noun()),
            Role::Checker(_) => format!("check of {id}"),
            Role::Judge(_) => format!("judge of {id}"),
            Role::Summary => "summary".to_owned(),
        }
    }

    /// How each of the [jobs](Self::jobs) stands.
    pub fn job_statuses(&self) -> Vec<JobStatus> {
        let mut statuses = Vec::new();
        for (index, job) in self.jobs().iter().enumerate() {
            let earlier = self.jobs().iter().zip(&statuses);
            let needed: Vec<_> = earlier.filter(|(it, _)| job.after.contains(&it.id)).collect();
            let blocker = needed.iter().find_map(|(other, status)| match status {
                JobStatus::Failed(_) => Some(&other.id),
                JobStatus::Blocked(id) => Some(id),
                _ => None,
            });
            let status = match blocker {
                Some(id) => JobStatus::Blocked(id.clone()),
                None if needed.iter().any(|(_, it)| **it != JobStatus::Done) => JobStatus::Pending,
                None => self.status_of(Role::Worker(index)),
            };
            statuses.push(status);
        }
        statuses
    }

    /// The former name of [`Self::job_statuses`].
    #[deprecated = "use `job_statuses`"]
    pub fn standings(&self) -> Vec<JobStatus> {
        self.job_statuses()
    }
}
