//! Opens, drives and closes the children of a root until nothing can go on.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use super::brief::Brief;
use super::children::{ChildGate, ChildRun, Children};
use super::{Allowance, JobStatus, Move, Role, Route, Spent, Tree};
use crate::consent::{Approver, Consent, Question, obtain_consent};
use crate::driver::{Agent, drive_call};
use crate::gate::{Gate, Offer};
use crate::recorder::Recorder;
use crate::review::review;
use crate::run::tree_event::Share;
use crate::run::{Ending, Event, Goal, Run, Status, Subject};
use crate::store::{Durability, StoreError};

/// What the children of a route are driven with.
pub struct ChildDeps<'a> {
    /// Its limits are those of the whole tree.
    pub agent: &'a Agent,
    /// Makes the gate of one run.
    pub gate: &'a (dyn Fn() -> Box<dyn Gate> + Sync),
    /// Answers the asks of every child.
    pub approver: &'a dyn Approver,
    /// How many children may run together.
    pub at_once: NonZeroUsize,
}

impl ChildDeps<'_> {
    /// Carries a new or resumed root on until it ends, has to wait, or is cancelled. Afterwards
    /// `root` holds the runs of its children.
    pub async fn drive(
        &self,
        root: &Recorder,
        cancel: &CancellationToken,
    ) -> Result<(), StoreError> {
        let Goal::Route { task, route } = root.read(|run| run.start.goal.clone()) else {
            return Err(StoreError::Backend(format!("run {} follows no route", root.id())));
        };
        let (gate, children, stop) = ((self.gate)(), Children::default(), cancel.child_token());
        let mut tools = gate.offers();
        root.read(|run| tools.retain(|it| run.start.briefing.allows(&it.signature.spec().name)));
        let mut driver = WorkflowDriver {
            deps: self,
            root,
            task,
            route,
            tools,
            children: &children,
            stop: &stop,
            runs: Vec::new(),
            lent: HashMap::new(),
            driven: HashSet::new(),
        };
        // The tasks of the children are cut to fit the window.
        cancel.run_until_cancelled(self.agent.discover(root)).await;
        driver.load_children().await?;
        let ending = loop {
            driver.work().await?;
            let (answer, ending) = driver.ending();
            let partial = answer.as_deref().unwrap_or_default();
            let Some(reviewed) = review(&*gate, root, ending.clone(), partial, cancel).await?
            else {
                continue;
            };
            // A root that waits for its review has not concluded, so resuming it retries nothing.
            if let Some(answer) = answer.filter(|_| reviewed == ending) {
                driver.make(Move::Concluded(answer));
            }
            break reviewed;
        };
        root.record(Event::Stopped(ending));
        root.save(Durability::Process).await?;
        root.adopt(driver.runs);
        Ok(())
    }

    async fn drive_child(
        &self,
        children: &Children,
        number: usize,
        child_run: ChildRun,
        stop: &CancellationToken,
    ) -> Result<(), StoreError> {
        let (child, gate) =
            (children.member(number), ChildGate::new((self.gate)(), children, child_run));
        child.save(Durability::Process).await?;
        if child.read(|run| matches!(run.start.goal, Goal::Call { .. })) {
            drive_call(&child, &gate, stop).await
        } else {
            // An answer may yet be sent back, so none is streamed.
            self.agent.drive(&child, &gate, self.approver, &|_| {}, stop).await
        }
    }
}

/// One process's work on one tree.
struct WorkflowDriver<'a> {
    deps: &'a ChildDeps<'a>,
    root: &'a Recorder,
    task: String,
    route: Route,
    tools: Vec<Offer<'a>>,
    children: &'a Children,
    stop: &'a CancellationToken,
    /// Each child as it was when it last stopped.
    runs: Vec<Run>,
    /// What each running child was lent, and what the tree's clock read then.
    lent: HashMap<usize, (Share, Duration)>,
    /// The children that this process has set going.
    driven: HashSet<usize>,
}

impl WorkflowDriver<'_> {
    fn look<T>(&self, look: impl FnOnce(Tree<'_>) -> T) -> T {
        let (route, task, runs) = (&self.route, &self.task, &self.runs);
        self.root.read(|root| look(Tree { root, route, task, runs }))
    }

    fn make(&self, next: Move) {
        self.root.record(Event::Moved(next));
    }

    /// Loads the children, and catches up with what they did before a crash.
    async fn load_children(&mut self) -> Result<(), StoreError> {
        let family = self.root.read(|run| run.family.clone());
        for child in &family.children {
            let recorder = self.root.branch(&child.id).await?;
            self.runs.push(recorder.read(Run::clone));
            self.children.add(recorder.into());
        }
        for (number, child) in family.children.iter().enumerate() {
            if child.verdict.is_none() {
                self.account(number, family.clock);
            }
            if child.verdict.is_none() && self.runs[number].status() == Status::Finished {
                self.review(number);
            }
        }
        if family.answer.is_some() {
            self.make(Move::Retried);
        }
        Ok(())
    }

    async fn work(&mut self) -> Result<(), StoreError> {
        let (deps, children, stop) = (self.deps, self.children, self.stop);
        let (mut running, mut outcome) = (FuturesUnordered::new(), Ok(()));
        loop {
            if !stop.is_cancelled() {
                outcome = self.launch().await.map(|launched| {
                    running.extend(launched.into_iter().map(|(number, child_run)| async move {
                        (number, deps.drive_child(children, number, child_run, stop).await)
                    }));
                });
            }
            // Even when the store fails, a side effect that is under way gets its reply.
            if outcome.is_err() {
                stop.cancel();
            }
            let Some((number, driven)) = running.next().await else { return outcome };
            let since = self.lent.remove(&number).map(|(_, clock)| clock).unwrap_or_default();
            self.runs[number] = children.member(number).read(Run::clone);
            self.account(number, since);
            self.review(number);
            outcome = outcome.and(driven).inspect_err(|_| stop.cancel());
        }
    }

    /// Charges the root with what a child has used and seen since the tree's clock read `since`.
    fn account(&self, child: usize, since: Duration) {
        let (run, total) = (&self.runs[child], Spent::by(&self.runs[child]));
        let (before, clock, mut marks, known) = self.root.read(|root| {
            let family = &root.family;
            (family.children[child].spent, family.clock, root.marks.clone(), root.warnings.clone())
        });
        if marks.absorb(&run.marks) {
            self.root.record(Event::Marked(marks));
        }
        for warning in run.warnings.iter().filter(|it| !known.contains(it)) {
            self.root.record(Event::Warned(warning.clone()));
        }
        let clock = clock.max(since.saturating_add(total.worked.saturating_sub(before.worked)));
        self.make(Move::Spent { child, total, clock });
    }

    fn review(&self, number: usize) {
        let moves = self.look(|tree| tree.review(number, &self.tools));
        moves.into_iter().for_each(|next| self.make(next));
    }

    /// Sets the head of the queue going, as far as there is room, and returns those children.
    async fn launch(&mut self) -> Result<Vec<(usize, ChildRun)>, StoreError> {
        let mut queue = self.look(|tree| tree.queue());
        queue.retain(|next| !matches!(next, JobStatus::Open(number) if self.is_held(*number)));
        queue.truncate(self.deps.at_once.get().saturating_sub(self.lent.len()));
        if !queue.is_empty() && !self.may_grow().await? {
            queue.clear();
        }
        let mut launched = Vec::new();
        for (parts, next) in (1..=queue.len()).rev().zip(queue) {
            let share =
                self.lent.values().fold(self.left(), |left, (lent, _)| left.less(lent)).part(parts);
            // A checker needs no step, and a child from an earlier process may need no more.
            let number = match next {
                JobStatus::Ready(role) if share.steps > 0 || matches!(role, Role::Checker(_)) => {
                    self.open(role).await?
                }
                JobStatus::Open(number) if share.steps > 0 || !self.driven.contains(&number) => {
                    number
                }
                _ => continue,
            };
            self.start_child(number, share);
            launched.push((
                number,
                self.look(|tree| tree.child_run(tree.root.family.children[number].role)),
            ));
        }
        self.root.save(Durability::Process).await?;
        Ok(launched)
    }

    /// Whether a child runs already, or has just been found to wait for a person.
    fn is_held(&self, number: usize) -> bool {
        self.lent.contains_key(&number)
            || (self.driven.contains(&number) && self.runs[number].status() == Status::Waiting)
    }

    fn left(&self) -> Share {
        self.root.read(|root| Share::left(&self.deps.agent.limits, root))
    }

    async fn open(&mut self, role: Role) -> Result<usize, StoreError> {
        let id = Recorder::new_id();
        self.children.add(self.root.branch(&id).await?.into());
        self.runs.push(Run::fold(&id, []));
        self.make(Move::Opened(id, role));
        Ok(self.runs.len() - 1)
    }

    /// Starts or resumes a child with `share` to spend. It is saved when it is first polled, which
    /// is after its root has been.
    fn start_child(&mut self, number: usize, mut share: Share) {
        let (run, steps) = (&self.runs[number], self.left().steps);
        let (opening, allowance, clock) = self.look(|tree| {
            let role = tree.root.family.children[number].role;
            share.steps = share.steps.min(tree.steps_left(role).unwrap_or(usize::MAX));
            let budget = self.deps.agent.context(tree.root, &[]).map_or(0, |it| it.budget);
            let brief = Brief {
                tree,
                tools: &self.tools,
                tokenizer: &self.deps.agent.tokenizer,
                budget,
                steps,
            };
            let opening = match run.events {
                0 => Event::Started(brief.start(role).into()),
                _ => Event::Resumed,
            };
            (opening, Allowance::new(share, run, tree.root), tree.root.family.clock)
        });
        let child = self.children.member(number);
        child.record(opening);
        child.record(Event::Moved(Move::Allowed(allowance)));
        self.lent.insert(number, (share, clock));
        self.driven.insert(number);
    }

    /// Why a person must look at the tree before it goes on, if it is far larger than is usual.
    fn surge(&self) -> Option<String> {
        let factor = self.deps.agent.limits.surge_factor?;
        self.root.read(|root| {
            let (tokens, usual) = (root.tokens(), root.start.usual_tokens?);
            let waved_on = root.approvals.iter().any(|it| it.ask.subject == Subject::Surge && it.granted());
            (tokens as f64 > usual as f64 * factor && !waved_on).then(|| {
                format!("this run has used {tokens} tokens, over {factor} times the {usual} that runs of its kind take on average")
            })
        })
    }

    /// Asks only once the running children have stopped, since nothing drives them meanwhile.
    async fn may_grow(&self) -> Result<bool, StoreError> {
        let Some(reason) = self.surge() else { return Ok(true) };
        if !self.lent.is_empty() {
            return Ok(false);
        }
        let question = Question { subject: Subject::Surge, reason, scopes: Vec::new() };
        let asking = obtain_consent(self.root, self.deps.approver, question);
        Ok(self.stop.run_until_cancelled(asking).await.transpose()? == Some(Consent::Given))
    }

    /// Why the root stops, now that no child runs, and its answer if nothing is left to do.
    fn ending(&self) -> (Option<String>, Ending) {
        let queue = self.look(|tree| tree.queue());
        if queue.is_empty() {
            let (answer, ending) = self.look(|tree| tree.conclusion());
            return (Some(answer), ending);
        }
        (None, self.early_ending(&queue))
    }

    fn early_ending(&self, queue: &[JobStatus]) -> Ending {
        if self.stop.is_cancelled() {
            return Ending::Cancelled;
        }
        let now = jiff::Timestamp::now();
        let asks_to_grow = |root: &Run| {
            root.open_approvals().any(|it| it.ask.subject == Subject::Surge && !it.expired(now))
        };
        if queue.iter().any(|next| matches!(next, JobStatus::Open(number) if self.is_held(*number)))
            || self.root.read(asks_to_grow)
        {
            return Ending::Waiting;
        }
        let reason = match self.left().lack() {
            Some((what, key)) => format!(
                "the run and its children reached their limit of {what}; raise `loop.{key}` and resume it to go on"
            ),
            None => format!("{}, and nobody let it go on", self.surge().unwrap_or_default()),
        };
        Ending::Limit { reason, partial: self.look(|tree| tree.so_far()) }
    }
}
