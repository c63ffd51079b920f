//! The life of one call: its broker, its instance wherever that runs, and the reason for its end.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::sync::mpsc::unbounded_channel;

use super::broker::{CallBroker, Surroundings};
use super::code::{Code, Place};
use super::console::Console;
use super::instance::Instance;
use super::job::{Answer, Crash, Description, Ended, Input, Returned, Setup, Task};
use super::kinds::command;
use super::language::Language;
use super::supervisor::Supervisor;
use super::worker::Lease;
use super::{Call, Clock, Failure, KIB, Kind, text};
use crate::Limits;
use crate::files::{ChangeSet, CommitError, Files};

/// How much of what a guest printed goes into the message about its crash.
const LOG_TAIL: usize = 2 * KIB;
/// How much of a crash's cause is kept. Only a worker can give more.
const MAX_CAUSE: usize = 4 * KIB;

pub(super) struct Session<'a> {
    guest: Guest<'a>,
    broker: Arc<CallBroker>,
    supervisor: Supervisor<'a>,
    judge: Judge,
}

enum Guest<'a> {
    Inline(Instance<'a>),
    Worker(Lease<'a>, Box<Setup>, Clock),
}

/// Puts a name to whatever ended a guest.
struct Judge {
    console: Console,
    language: Language,
    limits: Limits,
}

impl<'a> Session<'a> {
    /// Waits until fewer calls than the cap are running, which does not count against the deadline.
    pub(super) async fn open(
        code: &'a Code,
        call: Call,
        console: &Console,
        read_only: bool,
    ) -> Result<Self, Failure> {
        Self::open_under(&code.shared.running, code, call, console, read_only).await
    }

    /// The same, under a cap of the caller's choice.
    pub(super) async fn open_under(
        running: &'a Semaphore,
        code: &'a Code,
        call: Call,
        console: &Console,
        read_only: bool,
    ) -> Result<Self, Failure> {
        let (language, limits, clock) = (code.outline.language, call.limits, call.clock.clone());
        let is_program = code.outline.manifest.kind == Kind::Command;
        let input = if is_program { command::input(&call)? } else { Input::default() };
        let (seed, env, has_files) = (call.seed, call.env.clone(), call.tree.is_some());
        let setup = Setup { limits, seed, env, input, has_files };

        let (halt, halts) = unbounded_channel();
        let supervisor = Supervisor::new(running, clock.clone(), halts).await?;
        let egress = &code.shared.egress;
        let surroundings = Surroundings { console, egress, language, read_only, halt };
        let broker = Arc::new(CallBroker::new(call, surroundings));
        let guest = match &code.place {
            Place::Inline(linked) => {
                let (broker, requests) = (Arc::clone(&broker), broker.requests.clone());
                Guest::Inline(Instance::new(linked, setup, broker, requests, Some(clock)).await?)
            }
            Place::Workers(workers) => {
                Guest::Worker(workers.lease().await.map_err(Failure::host)?, setup.into(), clock)
            }
        };
        Ok(Self {
            guest,
            broker,
            supervisor,
            judge: Judge { console: console.clone(), language, limits },
        })
    }

    /// Runs a tool, or the extractor.
    pub(super) async fn answer(&mut self, task: &Task) -> Result<Answer, Failure> {
        let Ended { result, was_refused_memory } = self.run(task).await?;
        let answer = match result.map_err(|crash| self.judge.crash(crash, was_refused_memory))? {
            Returned::Answer(answer) => answer,
            Returned::Status(status) => command::answer(status, &self.judge.console),
            Returned::Description(_) => return Err(wrong_result()),
        };
        Ok(answer.map_err(|message| self.judge.annotate(message, was_refused_memory)))
    }

    /// Runs the plugin's `describe`.
    pub(super) async fn describe(&mut self) -> Result<Description, Failure> {
        let Ended { result, was_refused_memory } = self.run(&Task::Describe).await?;
        match result.map_err(|crash| self.judge.crash(crash, was_refused_memory))? {
            Returned::Description(description) => Ok(description),
            Returned::Answer(_) | Returned::Status(_) => Err(wrong_result()),
        }
    }

    async fn run(&mut self, task: &Task) -> Result<Ended, Failure> {
        match &mut self.guest {
            Guest::Inline(instance) => self.supervisor.run(instance.run(task)).await,
            Guest::Worker(worker, setup, clock) => {
                self.supervisor.run(worker.run(setup, task, &self.broker, clock)).await
            }
        }
    }

    /// Drops the instance and freezes its writes.
    pub(super) async fn finish(self) -> Result<ChangeSet, Failure> {
        match self.guest {
            Guest::Inline(instance) => instance.retire(),
            worker @ Guest::Worker(..) => drop(worker),
        }
        let broker = Arc::into_inner(self.broker);
        freeze(broker.ok_or_else(|| Failure::host("the call's files are in use"))?.into_files())
            .await
    }
}

impl Judge {
    fn crash(&self, crash: Crash, was_refused_memory: bool) -> Failure {
        let cause = match crash {
            Crash::Arguments(misfit) => {
                return Failure::Arguments(text::shorten(&misfit, MAX_CAUSE));
            }
            Crash::Trap(_) if was_refused_memory => return self.out_of_memory(),
            Crash::Trap(cause) => text::shorten(&cause, MAX_CAUSE),
        };
        Failure::Trap(match text::tail(self.console.log().trim_end(), LOG_TAIL).trim_start() {
            "" => cause,
            printed => self.language.explain(format!("{cause}. It last printed:\n{printed}")),
        })
    }

    /// An interpreter turns a refused allocation into an error of its own, which names no limit.
    fn annotate(&self, message: String, was_refused_memory: bool) -> String {
        match was_refused_memory {
            true => format!("{}\n{message}", self.out_of_memory()),
            false => self.language.explain(message),
        }
    }

    fn out_of_memory(&self) -> Failure {
        Failure::OutOfMemory { limit_mb: self.limits.memory_mb }
    }
}

fn wrong_result() -> Failure {
    Failure::Trap("the tool's worker gave the wrong kind of result".to_owned())
}

/// The net effect of a call that has ended.
pub(crate) async fn freeze(files: Files) -> Result<ChangeSet, Failure> {
    if !files.has_staged() {
        return Ok(ChangeSet::default());
    }
    // Freezing reads the old content of every file that changed.
    let frozen = tokio::task::spawn_blocking(|| files.finish()).await;
    frozen.map_err(Failure::host)?.map_err(|error| match error {
        CommitError::Conflict { path } => Failure::Conflict(path),
        error => Failure::host(error),
    })
}
