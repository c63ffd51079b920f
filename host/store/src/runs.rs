//! Finding and listing runs.

use jiff::Timestamp;
use paddock_agent::StoreError;
use serde::Serialize;

use crate::database::Database;
use crate::error::Result;
use crate::fence::{holder, is_held};
use crate::sql::{Conditions, Tx};
use crate::status::RunStatus;
use crate::value::Row;
use crate::worker::fingerprints;

/// How many runs of a kind make a mean worth comparing with, and how many of the latest it covers.
const USUAL_SAMPLE: (usize, usize) = (3, 100);
/// Whether a run's id or task holds a text. SQLite knows the case of ASCII letters only.
const HOLDS: &str =
    "replace(lower(own.id || ' ' || own.goal), lower(?), '') <> lower(own.id || ' ' || own.goal)";

/// One line of `runs list`.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[schema(as = RunLine)]
pub struct Summary {
    /// The run's id.
    pub run_id: String,
    /// A run's status; or `queued` if it waits for a worker, or `interrupted` if its process died.
    #[schema(value_type = String)]
    pub status: RunStatus,
    /// The conversation that it belongs to.
    pub session: Option<String>,
    /// What it is to do.
    pub task: String,
    /// The time of its first event.
    #[schema(value_type = String, format = DateTime)]
    pub started: Timestamp,
    /// The time of its latest event.
    #[schema(value_type = String, format = DateTime)]
    pub updated: Timestamp,
    /// Replies of the model.
    pub steps: i64,
    /// Tokens sent and received.
    pub tokens: i64,
    /// Their cost, where prices are known.
    pub cost: Option<f64>,
    /// The run at the top of its tree, if it is a child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The hash of its prompts, skills and settings.
    pub release: Option<String>,
    /// How many events it has.
    #[serde(skip)]
    pub events: u64,
    /// The token that started its tree.
    #[serde(rename = "started_by")]
    pub starter: Option<String>,
    /// Whether a worker may claim it now.
    #[serde(skip)]
    pub is_ready: bool,
    /// Whether it is ready, and no live worker has the plugins and policy that it was queued under.
    pub held_up: bool,
    /// The same, whether or not it is ready.
    #[serde(skip)]
    pub has_no_worker: bool,
    /// Whether the inbox holds an ask of its tree.
    #[serde(skip)]
    has_asks: bool,
    /// The next page comes before this.
    #[serde(skip)]
    pub cursor: i64,
}

impl Summary {
    /// Whether it was cancelled from outside, or set aside. Its asks then wait again only once it is resumed.
    pub fn has_withdrawn_its_asks(&self) -> bool {
        self.status.is_over() && !self.has_asks
            || self.starter.is_some() && self.status == RunStatus::Cancelled
    }
}

/// Which runs to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    /// Only those with this status.
    pub status: Option<RunStatus>,
    /// Only the turns of this conversation.
    pub session: Option<&'a str>,
    /// Only those that this token started.
    pub starter: Option<&'a str>,
    /// Only those that started at this time or later.
    pub since: Option<Timestamp>,
    /// Only those whose id or task holds this text, which must not be empty.
    pub search: Option<&'a str>,
    /// Only those before this [`Summary::cursor`].
    pub before: Option<i64>,
    /// At most this many.
    pub limit: usize,
}

impl Database {
    /// Up to two ids that start with `prefix`.
    pub async fn ids_starting(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT id FROM runs WHERE id >= ?1 AND id < ?2 ORDER BY id LIMIT 2";
        let mut ids: Vec<String> =
            self.select(sql, &[&prefix, &format!("{prefix}g")], Row::take).await?;
        ids.retain(|id| id.starts_with(prefix));
        Ok(ids)
    }

    /// The line of the run `id`, which may be a child.
    pub async fn summary(&self, id: &str) -> Result<Option<Summary>, StoreError> {
        let id = id.to_owned();
        let find = move |tx: &dyn Tx| {
            summaries(tx, "TRUE", Conditions::default().and("own.id = ?", Some(&id)), &1)
        };
        Ok(self.read(find).await?.pop())
    }

    /// The runs that match, newest first. A tree is listed as its root.
    pub async fn list(&self, filter: &Filter<'_>) -> Result<Vec<Summary>, StoreError> {
        let (mut runs, mut rest) = (Vec::new(), *filter);
        // Only once it is read is a running run told from an interrupted one.
        loop {
            let page = self.page(rest).await?;
            rest.before = page.last().map(|run| run.cursor);
            let is_last = page.len() < rest.limit;
            let wanted = |run: &Summary| filter.status.is_none_or(|status| status == run.status);
            runs.extend(page.into_iter().filter(wanted));
            if is_last || runs.len() >= filter.limit {
                runs.truncate(filter.limit);
                return Ok(runs);
            }
        }
    }

    async fn page(&self, filter: Filter<'_>) -> Result<Vec<Summary>, StoreError> {
        let Filter { status, session, starter, since, search, before, limit } = filter;
        let status =
            status.map(|it| if it == RunStatus::Interrupted { RunStatus::Running } else { it });
        // Spelled out, so that the index of the unfinished runs is seen to apply.
        let roots = match status {
            None | Some(RunStatus::Finished) => "own.parent IS NULL",
            Some(_) => "own.parent IS NULL AND own.status <> 'finished'",
        };
        let [session, starter, search] = [session, starter, search].map(|it| it.map(str::to_owned));
        // A session is the narrowest search, so with one the other columns are kept from indexes.
        let (is_status, is_starter) = match session {
            Some(_) => ("own.status || '' = ?", "own.starter || '' = ?"),
            None => ("own.status = ?", "own.starter = ?"),
        };
        self.read(move |tx| {
            let conditions = Conditions::default()
                .and(is_status, status.as_ref())
                .and(is_starter, starter.as_ref())
                .and("own.session = ?", session.as_ref())
                .and("own.started >= ?", since.as_ref())
                .and(HOLDS, search.as_ref())
                .and("own.key < ?", before.as_ref());
            summaries(tx, roots, conditions, &limit)
        })
        .await
    }

    /// The waiting runs of `kind` that make the call with this hash, oldest first.
    pub async fn waiting_calls(&self, kind: &str, call: &str) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT id FROM runs WHERE status = 'waiting' AND call = ?1 AND kind = ?2
                   ORDER BY key";
        self.select(sql, &[&call, &kind], Row::take).await
    }

    /// The mean tokens of the latest finished runs of `kind`, if there are enough of them.
    pub async fn usual_tokens(&self, kind: &str) -> Result<Option<u64>, StoreError> {
        let (least, most) = USUAL_SAMPLE;
        let sql = "SELECT tokens FROM runs WHERE status = 'finished' AND steps > 0 AND kind = ?1
                   ORDER BY key DESC LIMIT ?2";
        let sample: Vec<u64> = self.select(sql, &[&kind, &most], Row::take).await?;
        let sum = sample.iter().copied().fold(0, u64::saturating_add);
        Ok((sample.len() >= least).then(|| sum.div_ceil(sample.len() as u64)))
    }
}

/// The steps, tokens and cost of the run `own`. A root learns its children's only as they stop.
pub(crate) fn spending() -> [String; 3] {
    [("steps", "BIGINT"), ("tokens", "BIGINT"), ("cost", "DOUBLE PRECISION")].map(|(column, kind)| {
        let children = format!("SELECT CAST(sum(child.{column}) AS {kind}) FROM runs child WHERE child.parent = own.id");
        format!("coalesce(CASE WHEN own.status = 'running' THEN ({children}) END, own.{column})")
    })
}

fn summaries<'a>(
    tx: &dyn Tx,
    among: &str,
    conditions: Conditions<'a>,
    limit: &'a usize,
) -> Result<Vec<Summary>> {
    let [steps, tokens, cost] = spending();
    let head = format!(
        "SELECT own.status, {}, jobs.due, jobs.fingerprint, own.id, own.session, own.goal,
                own.started, own.updated, {steps}, {tokens}, {cost}, own.parent, own.version,
                own.events, root.starter, EXISTS (SELECT 1 FROM asks WHERE asks.root = own.id), own.key
         FROM runs own LEFT JOIN runs root ON root.id = coalesce(own.parent, own.id)
         LEFT JOIN jobs ON jobs.run = own.id WHERE {among}",
        holder(tx, "root")
    );
    let (served, now) = (fingerprints(tx)?, Timestamp::now());
    conditions.select(tx, &head, "own.key DESC", limit, |row| {
        let (status, held) = (row.take()?, is_held(tx, row)?);
        let (due, needs): (Option<Timestamp>, Option<String>) = (row.take()?, row.take()?);
        let is_ready = !held && due.is_some_and(|due| due <= now);
        let has_no_worker = !held && needs.is_some_and(|needs| !served.contains(&needs));
        Ok(Summary {
            status: if status == RunStatus::Running && !held {
                RunStatus::Interrupted
            } else {
                status
            },
            is_ready,
            held_up: is_ready && has_no_worker,
            has_no_worker,
            run_id: row.take()?,
            session: row.take()?,
            task: row.take()?,
            started: row.take()?,
            updated: row.take()?,
            steps: row.take()?,
            tokens: row.take()?,
            cost: row.take()?,
            parent: row.take()?,
            release: row.take()?,
            events: row.take()?,
            starter: row.take()?,
            has_asks: row.take()?,
            cursor: row.take()?,
        })
    })
}
