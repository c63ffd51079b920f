//! Running totals of the runs that used each release.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::model::Stop;
use paddock_agent::run::{Call, Outcome, Run, Status, Step};
use serde::{Deserialize, Serialize};

use crate::database::Database;
use crate::error::Result;
use crate::sql::Tx;
use crate::value::{Row, to_json};

/// How the runs of one version went. A workflow or a plan counts as one, with all its parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Tally {
    /// All that started.
    pub runs: u32,
    /// Those that have their answer.
    pub finished: u32,
    /// Those that an error ended.
    pub failed: u32,
    /// Those that a limit ended.
    pub limited: u32,
    /// Those that someone stopped.
    pub cancelled: u32,
    /// Those that wait for a person.
    pub waiting: u32,
    /// Calls that failed, or that the model got wrong.
    pub tool_errors: u32,
    /// Replies of the model.
    pub steps: u32,
    /// Steps whose request lost a step or part of a result, or whose reply was cut off.
    pub truncations: u32,
    /// Tokens sent and received.
    pub tokens: f64,
    /// Their cost, where prices are known.
    pub cost: Option<f64>,
}

impl Tally {
    /// What `run` adds. Its root accounts for a child's steps, tokens and cost.
    fn of(run: &Run) -> Self {
        let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        let went_wrong = |call: &&Call| {
            use Outcome::{Failed, Invalid, NoSuchTool, Unreadable};
            matches!(call.outcome, Some(Failed(_) | Invalid(_) | NoSuchTool(_) | Unreadable))
        };
        let was_cut = |step: &&Step| {
            step.fit.cut_results + step.fit.dropped_steps > 0 || step.reply.stop == Stop::Cut
        };
        let own = Self {
            tool_errors: count(run.calls.iter().filter(went_wrong).count()),
            truncations: count(run.steps.iter().filter(was_cut).count()),
            ..Self::default()
        };
        if run.start.parent.is_some() {
            return own;
        }
        let is = |status| u32::from(run.status() == status);
        Self {
            runs: 1,
            finished: is(Status::Finished),
            failed: is(Status::Failed),
            limited: is(Status::Limit),
            cancelled: is(Status::Cancelled),
            waiting: is(Status::Waiting),
            steps: count(run.replies()),
            tokens: run.tokens() as f64,
            cost: run.cost,
            ..own
        }
    }

    /// This total, with `new` in place of its part `old`.
    fn replace(&self, old: &Self, new: &Self) -> Self {
        let count = |of: fn(&Self) -> u32| of(self).saturating_sub(of(old)).saturating_add(of(new));
        let others = self.cost.unwrap_or_default() - old.cost.unwrap_or_default();
        Self {
            runs: count(|it| it.runs),
            finished: count(|it| it.finished),
            failed: count(|it| it.failed),
            limited: count(|it| it.limited),
            cancelled: count(|it| it.cancelled),
            waiting: count(|it| it.waiting),
            tool_errors: count(|it| it.tool_errors),
            steps: count(|it| it.steps),
            truncations: count(|it| it.truncations),
            tokens: self.tokens - old.tokens + new.tokens,
            cost: new.cost.map(|cost| others + cost).or(self.cost),
        }
    }
}

/// One run's part in the tally of its release.
pub(crate) struct TallyUpdate {
    version: String,
    tally: Tally,
}

impl TallyUpdate {
    pub(crate) fn of(run: &Run) -> Option<Self> {
        Some(Self { version: run.start.release.clone()?, tally: Tally::of(run) })
    }

    pub(crate) fn write(&self, tx: &dyn Tx, run: i64, now: Timestamp) -> Result<()> {
        let sql = "SELECT tallied FROM runs WHERE key = ?1 AND tallied IS NOT NULL";
        let old: Tally = tx.find(sql, &[&run], Row::json)?.unwrap_or_default();
        if old == self.tally {
            return Ok(());
        }
        tx.execute("UPDATE runs SET tallied = ?2 WHERE key = ?1", &[&run, &to_json(&self.tally)?])?;
        let sql = "INSERT INTO tallies VALUES (?1, ?2, ?3)
                   ON CONFLICT (version) DO UPDATE SET latest = ?2 RETURNING tally";
        let empty = to_json(&Tally::default())?;
        let total: Tally =
            tx.find(sql, &[&self.version, &now, &empty], Row::json)?.unwrap_or_default();
        let total = to_json(&total.replace(&old, &self.tally))?;
        let sql = "UPDATE tallies SET tally = ?2 WHERE version = ?1";
        tx.execute(sql, &[&self.version, &total]).map(drop)
    }
}

impl Database {
    /// The version of the latest turn of a conversation.
    pub async fn release_of_session(&self, name: &str) -> Result<Option<String>, StoreError> {
        let sql = "SELECT version FROM runs WHERE session = ?1 AND version IS NOT NULL
                   ORDER BY key DESC LIMIT 1";
        Ok(self.select(sql, &[&name], Row::take).await?.pop())
    }

    /// The figures of the version `hash`.
    pub async fn tally(&self, hash: &str) -> Result<Tally, StoreError> {
        let sql = "SELECT tally FROM tallies WHERE version = ?1";
        Ok(self.select(sql, &[&hash], Row::json).await?.pop().unwrap_or_default())
    }

    /// The figures of the versions that were used last, the latest first.
    pub async fn latest_tallies(&self, limit: usize) -> Result<Vec<(String, Tally)>, StoreError> {
        let sql = "SELECT version, tally FROM tallies ORDER BY latest DESC LIMIT ?1";
        self.select(sql, &[&limit], |row| Ok((row.take()?, row.json()?))).await
    }
}
