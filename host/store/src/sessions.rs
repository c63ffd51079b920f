//! Conversations: runs that inherit from the ones before them.

use paddock_agent::StoreError;
use paddock_agent::run::{self, PastTurn, Run};
use paddock_policy::Marks;
use serde::{Deserialize, Serialize};

use crate::database::Database;
use crate::error::Result;
use crate::value::{Row, to_json};

/// What the next turn of a conversation inherits.
#[derive(Clone, Debug, Default)]
pub struct Session {
    /// The latest turns that were answered, oldest first.
    pub turns: Vec<PastTurn>,
    /// What its latest turn had summarised.
    pub memory: Memory,
    /// The marks of all its turns.
    pub marks: Marks,
    /// The model's replies in all its turns.
    pub replies: usize,
}

/// A conversation's summary, and how many of its latest turns come after that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    /// What stands for the earlier turns.
    pub summary: Option<run::Summary>,
    /// How many turns it does not cover.
    pub open_turns: usize,
}

impl Memory {
    fn of(run: &Run) -> Self {
        // With no summary every turn is open, also one that ran beside this one.
        let open_turns = if run.summary.is_some() { run.open_turns() } else { u32::MAX as usize };
        Self { summary: run.summary.clone(), open_turns }
    }
}

impl Session {
    /// Adds the turn that `run` was, and keeps the latest `turns`.
    pub fn add(&mut self, run: &Run, turns: usize) {
        let answered =
            |answer: &str| PastTurn { task: run.start.goal.to_string(), answer: answer.to_owned() };
        self.turns.extend(run.answer().map(answered));
        self.turns.drain(..self.turns.len().saturating_sub(turns));
        self.memory = if turns > 0 { Memory::of(run) } else { Memory::default() };
        self.marks.absorb(&run.marks);
        // A run that was resumed is added a second time.
        self.replies = self.replies.max(run.start.earlier_replies + run.replies());
    }
}

/// What a run's row keeps for later turns, which is nothing outside a conversation.
#[derive(Default)]
pub(crate) struct SessionColumns {
    pub answer: Option<String>,
    pub memory: Option<String>,
    pub private: Option<String>,
    pub untrusted: Option<String>,
}

impl SessionColumns {
    pub(crate) fn of(run: &Run) -> Result<Self> {
        if run.start.session.is_none() {
            return Ok(Self::default());
        }
        let Marks { private, untrusted } = run.marks.clone();
        let (answer, memory) = (run.answer().map(str::to_owned), to_json(&Memory::of(run))?);
        Ok(Self { answer, memory: Some(memory), private, untrusted })
    }
}

impl Database {
    /// The conversation `name`, with up to `turns` of its turns.
    pub async fn session(&self, name: &str, turns: usize) -> Result<Session, StoreError> {
        let sql = "SELECT goal, answer, memory FROM runs WHERE session = ?1 AND answer IS NOT NULL
                   ORDER BY key DESC LIMIT ?2";
        let read = |row: &mut Row| {
            Ok((PastTurn { task: row.take()?, answer: row.take()? }, row.json::<Memory>()?))
        };
        let latest = self.select(sql, &[&name, &turns], read).await?;
        let (turns, mut memories): (Vec<_>, Vec<_>) = latest.into_iter().rev().unzip();
        // The marks are read last, so that they cover everything that was read.
        let sql = "SELECT min(private), min(untrusted), CAST(coalesce(sum(steps), 0) AS BIGINT)
                   FROM runs WHERE session = ?1";
        let sums = |row: &mut Row| {
            Ok((Marks { private: row.take()?, untrusted: row.take()? }, row.take()?))
        };
        let (marks, replies) = self.select(sql, &[&name], sums).await?.pop().unwrap_or_default();
        Ok(Session { turns, memory: memories.pop().unwrap_or_default(), marks, replies })
    }
}
