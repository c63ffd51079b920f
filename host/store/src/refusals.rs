//! What each plugin was lately refused.

use std::cmp::Reverse;

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{Access, Event, Record, Run};
use paddock_policy::Verdict;

use crate::database::Database;
use crate::error::Result;
use crate::events::{PLACES, place};
use crate::sql::Tx;
use crate::value::Row;

/// How many refusals of one batch are indexed. All are in the record.
const MAX_PER_BATCH: usize = 20;

/// Something that a call tried and was denied.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The run that was refused.
    pub run_id: String,
    /// The tool that tried.
    pub tool: String,
    /// When it tried.
    pub at: Timestamp,
    /// What it tried, and the decision.
    pub access: Access,
}

/// The refusals in a batch.
pub(crate) struct Refusals(Vec<Entry>);

struct Entry {
    after: u64,
    source: String,
    tool: String,
    at: Timestamp,
}

impl Refusals {
    pub(crate) fn of(run: &Run, after: u64, records: &[Record]) -> Self {
        let entry = |(after, record): (u64, &Record)| {
            let Event::Judged(id, access) = &record.event else { return None };
            let call = run.call(*id).filter(|_| access.decision.verdict == Verdict::Deny)?;
            let plugin = call.beginning.as_ref().map(|it| it.plugin.clone());
            let source = plugin.unwrap_or_else(|| of_tool(&call.name));
            Some(Entry { after, source, tool: call.name.clone(), at: record.at })
        };
        Self((after..).zip(records).filter_map(entry).take(MAX_PER_BATCH).collect())
    }

    pub(crate) fn write(&self, tx: &dyn Tx, run: i64) -> Result<()> {
        self.0.iter().try_for_each(|Entry { after, source, tool, at }| {
            let sql = "INSERT INTO refusals VALUES (?1, ?2, ?3, ?4)";
            tx.execute(sql, &[&place(run, *after), source, tool, at]).map(drop)
        })
    }
}

fn of_tool(name: &str) -> String {
    format!("/{name}")
}

impl Database {
    /// The latest refusals of `plugin`, newest first. A call that was not let begin is known only
    /// by its tool, so `tools` are the plugin's.
    pub async fn refusals(
        &self,
        plugin: &str,
        tools: &[String],
        limit: usize,
    ) -> Result<Vec<Refusal>, StoreError> {
        let sources: Vec<_> = tools.iter().map(|it| of_tool(it)).chain([plugin.into()]).collect();
        self.read(move |tx| {
            let sql = format!(
                "SELECT (SELECT id FROM runs WHERE key = place / {PLACES}), tool,
                        (SELECT record FROM events WHERE events.place = refusals.place)
                 FROM refusals WHERE source = ?1 ORDER BY at DESC LIMIT ?2"
            );
            let mut all = Vec::new();
            for source in &sources {
                // A damaged run keeps no other refusal from being shown.
                all.extend(tx.rows(&sql, &[source, &limit])?.iter_mut().filter_map(read));
            }
            all.sort_by_key(|refusal| Reverse(refusal.at));
            all.truncate(limit);
            Ok(all)
        })
        .await
    }
}

fn read(row: &mut Row) -> Option<Refusal> {
    let (run_id, tool, Record { at, event }) =
        (row.take().ok()?, row.take().ok()?, row.json().ok()?);
    let Event::Judged(_, access) = event else { return None };
    Some(Refusal { run_id, tool, at, access })
}
