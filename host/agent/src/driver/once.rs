//! One task from start to end, for a program that keeps no runs.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::run::{Answer, Ask, Goal, Record, Run, Start};
use crate::{Approver, Batch, Gate, Recorder, Store, StoreError};

impl Agent {
    /// Carries out `task` with nobody to ask, and stores nothing. For a run that can wait for a
    /// person or outlast a crash, give [`drive`](Self::drive) a [`Recorder`] on your own [`Store`].
    pub async fn run(&self, task: &str, gate: &dyn Gate) -> Result<Run, StoreError> {
        let mut start = Start::new(Goal::Task(task.to_owned()), "task");
        start.user_words.push(task.to_owned());
        let recorder = Arc::new(Recorder::start(Arc::new(Nowhere), start, Arc::new(|_, _| {})));
        self.drive(&recorder, gate, &Nobody, &|_| {}, &CancellationToken::new()).await?;
        Ok(recorder.read(Run::clone))
    }
}

pub(super) struct Nowhere;

#[async_trait]
impl Store for Nowhere {
    async fn append(&self, _: Batch<'_>) -> Result<(), StoreError> {
        Ok(())
    }

    async fn records(&self, _: &str) -> Result<Vec<Record>, StoreError> {
        Ok(Vec::new())
    }

    async fn blob(&self, _: &str, _: &str) -> Result<Vec<u8>, StoreError> {
        Err(StoreError::Backend("`Agent::run` stores nothing; use `Agent::drive`".to_owned()))
    }
}

pub(super) struct Nobody;

#[async_trait]
impl Approver for Nobody {
    async fn answer(&self, _: &Recorder, _: &Ask) -> Option<Answer> {
        None
    }

    fn lifetime(&self) -> Duration {
        Duration::MAX
    }
}
