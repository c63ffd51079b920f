//! What each child is told and allowed.
//!
//! Whatever a tool or another child wrote goes into the child's task, never into its system prompt.

use super::children::ChildRun;
use super::plan::MAX_SUBTASKS;
use super::{Check, Job, JobStatus, Role, Route, Tree, Verdict};
use crate::context::{escape_tags, observation};
use crate::gate::Offer;
use crate::model::Tokenizer;
use crate::prompts::say;
use crate::run::{Conversation, Goal, Start};

/// How many of a job's latest calls are quoted.
const CALLS_QUOTED: usize = 12;

/// Writes the start of a child.
pub(super) struct Brief<'a> {
    pub tree: Tree<'a>,
    pub tools: &'a [Offer<'a>],
    pub tokenizer: &'a Tokenizer,
    /// The most tokens in a request. A task is never cut, so its quotations keep to a part of that.
    pub budget: usize,
    /// The steps that the tree has left.
    pub steps: usize,
}

impl Brief<'_> {
    /// A child in `role`. It has the root's marks, variables and user's words, and no more tools.
    pub(super) fn start(&self, role: Role) -> Start {
        let root = self.tree.root;
        let mut start = Start {
            goal: self.goal(role),
            kind: self.tree.title(role),
            parent: Some(root.id.clone()),
            marks: root.marks.clone(),
            session: None,
            // Its tools differ from those of earlier turns, so it gets their tasks and answers alone.
            conversation: Conversation::default(),
            usual_tokens: None,
            ..root.start.clone()
        };
        let answers_for_root = match (self.tree.route, role) {
            (Route::Workflow { .. }, Role::Worker(job)) => job + 1 == self.tree.jobs().len(),
            (_, role) => role == Role::Summary,
        };
        start.output_schema.take_if(|_| !answers_for_root);
        let own = match role {
            Role::Worker(_) | Role::Checker(_) => self
                .tree
                .job(role)
                .and_then(|job| job.tools.clone())
                .filter(|_| role == role.lane()),
            Role::Planner | Role::Judge(_) | Role::Summary => Some(Vec::new()),
        };
        if let Some(mut tools) = own {
            tools.retain(|tool| root.start.briefing.allows(tool));
            start.briefing.tools = Some(tools);
        }
        start
    }

    fn goal(&self, role: Role) -> Goal {
        let (task, lane) = (self.tree.task, role.lane());
        let first = match (role, self.tree.job(role)) {
            (Role::Checker(_), Some(Job { check: Check { tool: Some(checker), .. }, .. })) => {
                let args = checker.arguments(self.tree.answer(lane));
                return Goal::Call { tool: checker.name.clone(), args };
            }
            (Role::Judge(_), Some(job)) => {
                return Goal::Task(say!(
                    "workflow/judge",
                    instruction = job.instruction.trim(),
                    work = self.work(lane, self.budget / 2),
                    condition = job.check.judge.as_deref().unwrap_or_default(),
                ));
            }
            (_, Some(job)) => self.job(job),
            (Role::Planner, _) => self.planner(),
            _ => say!("workflow/summary", task = task, jobs = self.jobs(None, self.budget / 2)),
        };
        Goal::Task(paragraphs([Some(first), self.objection(lane)]))
    }

    fn planner(&self) -> String {
        let tools = self.tools.iter().map(|tool| {
            let spec = tool.signature.spec();
            format!("- {}: {:.160}", spec.name, spec.description.lines().next().unwrap_or_default())
        });
        let tools = tools.collect::<Vec<_>>().join("\n");
        let steps = self.steps.saturating_sub(2);
        say!(
            "workflow/plan",
            task = self.tree.task,
            tools = tools,
            most = MAX_SUBTASKS,
            steps = steps
        )
    }

    fn job(&self, job: &Job) -> String {
        let (noun, last) = (self.tree.route.noun(), self.tree.jobs().last());
        let (purpose, reader) = match self.tree.route {
            Route::Workflow { description, .. } if last == Some(job) => {
                (description.clone(), say!("workflow/for-the-user"))
            }
            Route::Workflow { description, .. } => {
                (description.clone(), say!("workflow/for-the-rest"))
            }
            Route::Plan => (None, say!("workflow/for-the-rest")),
        };
        let jobs = self.jobs(Some(job), self.budget / 4);
        paragraphs([
            Some(say!("workflow/overview", task = self.tree.task, noun = noun, jobs = jobs)),
            purpose,
            Some(say!(
                "workflow/job",
                noun = noun,
                id = job.id,
                instruction = job.instruction.trim()
            )),
            (job.check != Check::default()).then(|| say!("workflow/job-check", check = job.check)),
            Some(reader),
        ])
    }

    /// What is done, with its results in `room` tokens, and what remains.
    fn jobs(&self, own: Option<&Job>, room: usize) -> String {
        let (jobs, statuses) = (self.tree.jobs(), self.tree.job_statuses());
        let texts =
            statuses.iter().zip(jobs).enumerate().map(|(index, (status, job))| match status {
                JobStatus::Done => self.tree.answer(Role::Worker(index)),
                JobStatus::Failed(reason) => reason,
                _ if Some(job) == own => "",
                _ => job.instruction.trim().lines().next().unwrap_or_default(),
            });
        let quoted = self.quote(&texts.collect::<Vec<_>>(), room);
        let lines = jobs.iter().zip(&statuses).zip(quoted).map(|((job, status), text)| {
            let id = &job.id;
            match status {
                _ if Some(job) == own => say!("workflow/job-own", id = id),
                JobStatus::Done => say!("workflow/job-done", id = id, result = text),
                JobStatus::Failed(_) => say!("workflow/job-failed", id = id, reason = text),
                JobStatus::Blocked(by) => say!("workflow/job-blocked", id = id, by = by),
                _ => say!("workflow/job-remains", id = id, instruction = text),
            }
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The latest try of `lane` and why it was sent back, if it was.
    fn objection(&self, lane: Role) -> Option<String> {
        let reason = self.tree.lane(lane).rev().find_map(|(child, _)| match &child.verdict {
            Some(Verdict::Rejected(reason)) => Some(reason),
            _ => None,
        })?;
        let (work, reason) =
            (self.work(lane, self.budget / 5), self.quote(&[reason], self.budget / 12));
        Some(say!("workflow/sent-back", work = work, reason = reason.concat()))
    }

    /// The calls of `lane` and its latest answer, in `room` tokens.
    fn work(&self, lane: Role, room: usize) -> String {
        let calls = self.tree.tries(lane).flat_map(|(_, run)| {
            run.asked_calls().map(move |call| {
                let args = call.args().map(ToString::to_string).unwrap_or_default();
                let (status, result) = (call.status(), observation(run, run.newest(call)));
                format!("- {:.64} {args:.300} ({status}): {result}", call.name)
            })
        });
        let calls: Vec<_> = calls.collect();
        let latest = calls.iter().skip(calls.len().saturating_sub(CALLS_QUOTED));
        let texts: Vec<_> = latest.map(String::as_str).chain([self.tree.answer(lane)]).collect();
        let mut quoted = self.quote(&texts, room);
        let answer = say!("workflow/work-answer", answer = quoted.pop().unwrap_or_default());
        let calls = match calls.len() {
            0 => None,
            count => Some(say!("workflow/work-calls", count = count, calls = quoted.join("\n"))),
        };
        paragraphs([calls, Some(answer)])
    }

    /// `texts` in `room` tokens. Short ones stay whole, and the rest share what those leave.
    fn quote(&self, texts: &[&str], mut room: usize) -> Vec<String> {
        let marker =
            |characters: usize| format!(" {} ", say!("workflow/cut", characters = characters));
        let mut quoted: Vec<_> = texts.iter().map(|text| escape_tags(text.trim())).collect();
        // No token is shorter than a byte, which spares most runs the loading of a tokenizer.
        if quoted.iter().map(String::len).sum::<usize>() > room {
            let mut by_length: Vec<_> = quoted.iter_mut().collect();
            by_length.sort_by_key(|text| text.len());
            for (left, text) in (1..=texts.len()).rev().zip(by_length) {
                *text = self.tokenizer.clip(text, room / left, &marker).into_owned();
                room = room.saturating_sub(self.tokenizer.count(text));
            }
        }
        quoted
    }
}

impl Tree<'_> {
    /// What the gate must know of a child in `role`.
    pub(super) fn child_run(&self, role: Role) -> ChildRun {
        let topic = match role {
            Role::Planner => Some(self.task.to_owned()),
            Role::Worker(_) => {
                self.job(role).map(|job| format!("{}\n{}", self.task, job.instruction))
            }
            Role::Checker(_) | Role::Judge(_) | Role::Summary => None,
        };
        ChildRun { topic, public: matches!(role, Role::Worker(_) | Role::Summary) }
    }
}

fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
