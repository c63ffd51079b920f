//! The host's side of one call in a worker.

use std::convert::Infallible;
use std::io;
use std::time::Instant;

use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use super::channel::Channel;
use super::http;
use super::process::Worker;
use super::protocol::{Message, max_message};
use crate::Ruling;
use crate::runtime::broker::CallBroker;
use crate::runtime::clock::REST;
use crate::runtime::confinement::Process;
use crate::runtime::job::{Crash, Ended, Returned, Setup, Task};
use crate::runtime::message::Broker;
use crate::runtime::ticker::TICK;
use crate::runtime::{Clock, Failure};

/// The most workers of one plugin that are kept for later calls.
const MAX_IDLE: usize = 8;

/// The workers of one plugin that have no call.
#[derive(Default)]
pub(super) struct Idle(Mutex<Vec<Worker>>);

impl Idle {
    /// Kills those that have died or spoken meanwhile.
    pub(super) fn take(&self) -> Option<Lease<'_>> {
        loop {
            let mut worker = self.0.lock().pop()?;
            if worker.is_quiet() {
                return Some(self.lend(worker));
            }
        }
    }

    pub(super) fn lend(&self, worker: Worker) -> Lease<'_> {
        Lease { worker: Some(worker), idle: self }
    }
}

/// A worker that is lent to one call.
pub(in crate::runtime) struct Lease<'a> {
    /// Only while it can serve another call. Any other end of a call kills its worker.
    worker: Option<Worker>,
    idle: &'a Idle,
}

impl Lease<'_> {
    /// Has the worker do `task`, and answers all that it asks meanwhile with `broker`.
    pub(in crate::runtime) async fn run(
        &mut self,
        setup: &Setup,
        task: &Task,
        broker: &CallBroker,
        clock: &Clock,
    ) -> Result<Ended, Failure> {
        let mut worker = self.worker.take().ok_or_else(|| Failure::host("the call is over"))?;
        let Worker { main, http, process, .. } = &mut worker;
        let ended = tokio::select! {
            // In this order a quick call never waits for the other two.
            biased;
            ended = converse(main, setup, task, broker, clock) => ended,
            Err(error) = http::serve(http, &broker.requests, &setup.limits) => Err(error),
            never = slow_while_paused(process, clock) => match never {},
        };
        let is_its_answer = |returned: &Returned| {
            matches!(returned, Returned::Description(_)) == matches!(task, Task::Describe)
        };
        let ended = match ended {
            Ok(ended) => ended,
            Err(error) => {
                let cause = format!("the tool's worker {}", worker.fate(&error).await);
                Ok(Ended { result: Err(Crash::Trap(cause)), was_refused_memory: false })
            }
        };
        let went_well = ended.as_ref().is_ok_and(|it| it.result.as_ref().is_ok_and(is_its_answer));
        let worker = went_well.then_some(worker);
        // A request that has left is seen through, whatever became of the worker.
        if ended.as_ref().is_err_and(|it| *it == Failure::Halted)
            || broker.requests.settle().await == Ruling::Halt
        {
            return Err(Failure::Halted);
        }
        self.worker = worker;
        ended
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut idle = self.idle.0.lock();
        if idle.len() < MAX_IDLE {
            idle.extend(self.worker.take());
        }
    }
}

/// The outer error is the worker's doing, and the inner the host's.
async fn converse(
    channel: &mut Channel,
    setup: &Setup,
    task: &Task,
    broker: &CallBroker,
    clock: &Clock,
) -> io::Result<Result<Ended, Failure>> {
    channel.send(&(setup, task)).await?;
    let (limit, mut turn) = (max_message(&setup.limits), Instant::now());
    loop {
        let (request, wants_reply) = match channel.receive_soon(limit).await? {
            Message::Ask(request) => (request, true),
            Message::Tell(request) => (request, false),
            Message::Ended(ended) => return Ok(Ok(ended)),
        };
        match broker.ask(request).await {
            Ok(reply) if wants_reply => channel.send(&reply).await?,
            Ok(_) => {}
            Err(failure) => return Ok(Err(failure)),
        }
        // A worker that always has the next request ready must still meet its deadline.
        if turn.elapsed() >= TICK {
            tokio::task::yield_now().await;
            // What it has sent ahead is slowed as it is itself.
            if clock.is_paused() {
                let _ = timeout(REST, clock.unpaused()).await;
            }
            turn = Instant::now();
        }
    }
}

/// Time is free while the clock is paused, so it is made slow.
async fn slow_while_paused(process: &Process, clock: &Clock) -> Infallible {
    loop {
        clock.paused().await;
        sleep(TICK).await;
        if clock.is_paused() {
            let _stopped = Stopped::new(process);
            let _ = timeout(REST, clock.unpaused()).await;
        }
    }
}

/// Keeps a process from running.
struct Stopped<'a>(&'a Process);

impl<'a> Stopped<'a> {
    fn new(process: &'a Process) -> Self {
        process.signal(Signal::STOP);
        Self(process)
    }
}

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        self.0.signal(Signal::CONT);
    }
}
