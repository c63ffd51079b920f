//! A workflow or a plan, as it goes and afterwards.

use std::fmt::{self, Formatter};

use console::style;
use paddock_agent::run::Run;
use paddock_agent::workflow::{Check, Child, Job, Move, Role, Tree, Verdict};
use paddock_harness::view::call::{arguments, call_status};
use paddock_harness::view::timeline::{job_reason, job_status, workflow_name};

use super::{glimpse, totals};
use crate::output;

const WIDTH: usize = 160;

/// What starts each line about a child, such as `[stage locate] `. Empty for any other run.
pub(crate) fn tag(run: &Run) -> String {
    run.start.parent.as_ref().map(|_| label(&run.start.kind)).unwrap_or_default()
}

fn label(title: &str) -> String {
    format!("[{}] ", glimpse(title, WIDTH))
}

/// Says what a root has just done.
pub(crate) fn announce(root: &Run, next: &Move) {
    let Some(tree) = Tree::of(root) else { return };
    match next {
        Move::Opened(id, role) => {
            let title = style(label(&tree.title(*role))).bold().for_stderr();
            output::note(&format!("{title}begins as run {id}"));
        }
        Move::Closed(number, verdict) => {
            if let Some(child) = root.family.children.get(*number) {
                output::note(&format!(
                    "{}{}",
                    label(&tree.title(child.role)),
                    judged(verdict, WIDTH)
                ));
            }
        }
        Move::Planned(jobs) => {
            for (place, job) in (1..).zip(jobs) {
                let (id, instruction) = (glimpse(&job.id, WIDTH), glimpse(&job.instruction, WIDTH));
                output::note(&format!("{place:3}. {id}: {instruction}\n     {}", terms(job)));
            }
        }
        _ => {}
    }
}

/// Draws the tree under `root`, if there is one.
pub(super) fn draw(f: &mut Formatter<'_>, root: &Run) -> fmt::Result {
    let Some(tree) = Tree::of(root) else { return Ok(()) };
    let own = |role| Branch::new(tree.title(role), runs(tree, role));
    let jobs =
        tree.jobs().iter().zip(tree.job_statuses()).enumerate().map(|(index, (job, status))| {
            let (role, mut below) = (Role::Worker(index), vec![Branch::leaf(terms(job))]);
            below.extend(runs(tree, role));
            let why = job_reason(&status)
                .map(|it| format!(": {}", glimpse(it, WIDTH)))
                .unwrap_or_default();
            Branch::new(
                format!("{}: {}{why}", glimpse(&tree.title(role), WIDTH), job_status(&status)),
                below,
            )
        });
    let all = [own(Role::Planner)].into_iter().chain(jobs).chain([own(Role::Summary)]);
    let branches: Vec<_> = all.filter(|branch| !branch.below.is_empty()).collect();
    let heading = workflow_name(tree.route)
        .map_or("plan".to_owned(), |it| format!("workflow {}", glimpse(it, WIDTH)));
    writeln!(f, "\n{}", style(heading).bold())?;
    Branch::draw(f, &branches, "")?;
    if let Some(answer) = root.answer() {
        writeln!(f, "\nanswer   {}", glimpse(answer, 2 * WIDTH))?;
    }
    Ok(())
}

/// A line of the drawing, and those that hang from it.
struct Branch {
    line: String,
    below: Vec<Branch>,
}

impl Branch {
    fn new(line: String, below: Vec<Self>) -> Self {
        Self { line, below }
    }

    fn leaf(line: String) -> Self {
        Self::new(line, Vec::new())
    }

    fn draw(f: &mut Formatter<'_>, branches: &[Self], indent: &str) -> fmt::Result {
        for (left, Self { line, below }) in (0..branches.len()).rev().zip(branches) {
            let (fork, stem) = if left == 0 { ("└─", "   ") } else { ("├─", "│  ") };
            writeln!(f, "{indent}{fork} {line}")?;
            Self::draw(f, below, &format!("{indent}{stem}"))?;
        }
        Ok(())
    }
}

/// Each child of `lane`, with its calls, what it waits for and its verdict.
fn runs(tree: Tree<'_>, lane: Role) -> Vec<Branch> {
    let branch = |(child, run): (&Child, &Run)| {
        let calls = run.asked_calls().map(|call| {
            let (name, args) = (glimpse(&call.name, 64), glimpse(&arguments(call), WIDTH / 2));
            format!("{name} {args}: {}", call_status(run, call))
        });
        let asks = run.open_approvals().map(|it| format!("waits for {}", it.ask.id));
        let verdict = child.verdict.iter().map(|verdict| judged(verdict, 2 * WIDTH));
        let role = if child.role == lane { String::new() } else { label(&tree.title(child.role)) };
        Branch::new(
            role + &totals(run),
            calls.chain(asks).chain(verdict).map(Branch::leaf).collect(),
        )
    };
    tree.lane(lane).filter(|(_, run)| run.events > 0).map(branch).collect()
}

/// What a job waits for, costs and is checked by.
fn terms(job: &Job) -> String {
    let terms = [
        (!job.after.is_empty()).then(|| format!("after {}", job.after.join(", "))),
        job.max_steps.map(|most| format!("step limit {most}")),
        (job.cost > 0).then(|| format!("cost {}", job.cost)),
        (job.emphasis > 0).then(|| format!("emphasis {}", job.emphasis)),
        (job.check != Check::default()).then(|| format!("check: {}", job.check)),
    ];
    glimpse(&terms.into_iter().flatten().collect::<Vec<_>>().join("; "), 2 * WIDTH)
}

fn judged(verdict: &Verdict, width: usize) -> String {
    match verdict {
        Verdict::Accepted => "accepted".to_owned(),
        Verdict::Rejected(reason) => format!("not accepted: {}", glimpse(reason, width)),
        Verdict::Failed(reason) => format!("failed: {}", glimpse(reason, width)),
        _ => "set aside when the run was resumed".to_owned(),
    }
}
