//! Conversations: listing them, and taking one back to an earlier turn.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use paddock_agent::run::Run;
use paddock_policy::{Change, GuestPath};
use paddock_store::{RunStatus, Turn};
use parking_lot::Mutex;
use serde::Serialize;

use super::Harness;
use crate::config::MemoryKind;
use crate::error::Error;
use crate::runs::Restored;
use crate::text::counted;

/// The most characters of a title.
const TITLE: usize = 80;

/// A conversation, in one line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SessionSummary {
    /// The name that [`Task::session`](crate::Task::session) takes.
    pub name: String,
    /// The start of its first task. It may hold control characters.
    pub title: String,
    /// How many turns it has, without those that were rewound.
    pub turns: usize,
    /// The tokens of all its turns, also of those that were rewound.
    pub tokens: u64,
    /// Their cost, where prices are known.
    pub cost: Option<f64>,
    /// The time of its latest event.
    pub updated: Timestamp,
}

/// One turn of a conversation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TurnSummary {
    /// Its place, counted from one.
    pub turn: usize,
    /// The id of its run.
    pub run_id: String,
    /// What the person said.
    pub task: String,
    /// How its run stands.
    pub status: RunStatus,
    /// The tokens that it sent and received.
    pub tokens: u64,
    /// Their cost, where prices are known.
    pub cost: Option<f64>,
}

/// What rewinding a conversation did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Rewound {
    /// The conversation's name.
    pub session: String,
    /// How many turns it now has.
    pub turns: usize,
    /// The turns that were taken out.
    pub removed: Vec<TurnSummary>,
    /// The paths that are as they were before those turns.
    pub restored: BTreeSet<GuestPath>,
    /// What rewinding did to the files. A file that those turns created is `Deleted` here.
    pub changes: Vec<Change>,
    /// The requests and the calls of Rust tools that those turns made, which cannot be taken back.
    pub requests: Vec<String>,
}

/// The turns that this process has driven. With `memory.type: in-memory`, no other counts.
#[derive(Default)]
pub(super) struct OwnTurns(Mutex<HashSet<String>>);

impl Harness {
    /// Every conversation, the one with the latest turn first.
    pub async fn sessions(&self) -> Result<Vec<SessionSummary>, Error> {
        let turns = self.remembered(self.store().all_turns().await?);
        let mut sessions: HashMap<&str, (usize, Vec<&Turn>)> = HashMap::new();
        for (place, turn) in turns.iter().enumerate() {
            let (latest, turns) = sessions.entry(&turn.session).or_default();
            *latest = place;
            turns.push(turn);
        }
        let mut sessions: Vec<_> = sessions.into_values().collect();
        sessions.sort_by_key(|(latest, _)| std::cmp::Reverse(*latest));
        Ok(sessions.iter().filter_map(|(_, turns)| SessionSummary::of(turns)).collect())
    }

    /// The name of the conversation whose turn began last, unless the service began it. A task that
    /// had no session counts as a conversation, named by the id of its run.
    pub async fn latest_session(&self) -> Result<Option<String>, Error> {
        match self.workspace().config.memory.kind {
            MemoryKind::Sqlite => Ok(self.store().latest_session().await?),
            MemoryKind::InMemory => Ok(self.sessions().await?.into_iter().next().map(|it| it.name)),
        }
    }

    /// The conversation `name`, if it has had a turn.
    pub async fn session(&self, name: &str) -> Result<Option<SessionSummary>, Error> {
        Ok(SessionSummary::of(&Vec::from_iter(&self.stored_turns(name).await?)))
    }

    /// The turns of the conversation `name`, oldest first.
    pub async fn turns(&self, name: &str) -> Result<Vec<TurnSummary>, Error> {
        let turns = self.stored_turns(name).await?.into_iter().filter(|turn| !turn.rewound);
        let summary = |(turn, Turn { run_id, task, status, tokens, cost, .. })| TurnSummary {
            turn,
            run_id,
            task,
            status,
            tokens,
            cost,
        };
        Ok((1..).zip(turns).map(summary).collect())
    }

    /// Takes the conversation `name` and the files back to where they stood after its first `keep`
    /// turns. If someone has changed one of those files since, nothing is taken back.
    pub async fn rewind(&self, name: &str, keep: usize) -> Result<Rewound, Error> {
        let mut turns = self.turns(name).await?;
        if keep > turns.len() {
            let has = counted(turns.len(), "turn");
            return Err(Error::Invalid(format!(
                "there is no turn {keep}; the conversation has {has}"
            )));
        }
        let removed = turns.split_off(keep);
        let ids: Vec<_> = removed.iter().map(|turn| turn.run_id.as_str()).collect();
        let Restored { restored, changes, requests, .. } =
            self.runs().rewind(&ids).await.map_err(Error::of_workspace)?;
        Ok(Rewound { session: name.to_owned(), turns: keep, removed, restored, changes, requests })
    }

    /// What a run has changed or holds for review, as a patch that `git apply` takes.
    pub async fn diff(&self, run_id: &str) -> Result<String, Error> {
        self.runs().patch(&[run_id]).await.map_err(Error::of_workspace)
    }

    /// The same, for all turns of the conversation `name` together.
    pub async fn session_diff(&self, name: &str) -> Result<String, Error> {
        let turns = self.turns(name).await?;
        let ids: Vec<_> = turns.iter().map(|turn| turn.run_id.as_str()).collect();
        self.runs().patch(&ids).await.map_err(Error::of_workspace)
    }

    /// The turns of the conversation `name`, with those that were rewound.
    pub(super) async fn stored_turns(&self, name: &str) -> Result<Vec<Turn>, Error> {
        Ok(self.remembered(self.store().turns(name).await?))
    }

    /// Notes that this process drives `run`.
    pub(super) fn remember(&self, run: &Run) {
        if run.start.session.is_some() && self.is_in_memory() {
            self.shared.own_turns.0.lock().insert(run.id.clone());
        }
    }

    fn remembered(&self, mut turns: Vec<Turn>) -> Vec<Turn> {
        if self.is_in_memory() {
            let own = self.shared.own_turns.0.lock();
            turns.retain(|turn| own.contains(&turn.run_id));
        }
        turns
    }

    fn is_in_memory(&self) -> bool {
        self.workspace().config.memory.kind == MemoryKind::InMemory
    }
}

impl SessionSummary {
    fn of(turns: &[&Turn]) -> Option<Self> {
        let kept = || turns.iter().filter(|turn| !turn.rewound);
        let first = kept().next().or(turns.first())?;
        let title = first.task.split_whitespace().take(TITLE).collect::<Vec<_>>().join(" ");
        Some(Self {
            name: first.session.clone(),
            title: format!("{title:.TITLE$}"),
            turns: kept().count(),
            tokens: turns.iter().map(|turn| turn.tokens).fold(0, u64::saturating_add),
            cost: turns.iter().filter_map(|turn| turn.cost).reduce(|sum, cost| sum + cost),
            updated: turns.iter().map(|turn| turn.updated).max()?,
        })
    }
}
