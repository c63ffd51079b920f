//! Reads the record of a run.

use async_trait::async_trait;
use paddock_agent::run::Record;
use paddock_agent::{Batch, Store, StoreError};
use sha2::{Digest, Sha256};

use super::Database;
use super::sql::{self, Fault, Tx};
use super::value::{Row, from_json};

/// How many places in `events` each run has.
pub(super) const PLACES: i64 = 1 << 32;

/// The place of the event of the run `key` that has `after` events before it.
pub(super) fn place(key: i64, after: u64) -> i64 {
    key.saturating_mul(PLACES).saturating_add_unsigned(after)
}

/// Writes from outside a run, such as a person's answer. To carry one on, see [`Database::tenure`].
#[async_trait]
impl Store for Database {
    async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError> {
        self.append_as(None, batch).await?;
        self.0.watch.ring();
        Ok(())
    }

    async fn records(&self, run: &str) -> Result<Vec<Record>, StoreError> {
        self.records_after(run, 0, usize::MAX).await
    }

    async fn blob(&self, run: &str, name: &str) -> Result<Vec<u8>, StoreError> {
        let sql = "SELECT bytes FROM blobs JOIN runs ON run = key WHERE id = ?1 AND name = ?2";
        let found: Option<Vec<u8>> = self.select(sql, &[&run, &name], Row::take).await?.pop();
        let missing = || Fault::Damaged(format!("run {run} lacks the content {name}"));
        found
            .filter(|bytes| hex::encode(Sha256::digest(bytes)) == name)
            .ok_or_else(|| self.explain(missing()))
    }
}

impl Database {
    /// Up to `limit` events of a run, less its first `after`.
    pub(crate) async fn records_after(
        &self,
        run: &str,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let run = run.to_owned();
        let texts = self.read(move |tx| stored(tx, &run, after, limit)).await?;
        texts.iter().map(|text| from_json(text).map_err(|fault| self.explain(fault))).collect()
    }
}

/// Those events, as they were written.
pub(super) fn stored(tx: &dyn Tx, run: &str, after: u64, limit: usize) -> sql::Result<Vec<String>> {
    let sql = "SELECT key, events FROM runs WHERE id = ?1";
    let found = tx.find(sql, &[&run], |row| Ok((row.take()?, row.take::<u64>()?)))?;
    let Some((key, events)) = found.filter(|(_, events)| *events > after) else {
        return Ok(Vec::new());
    };
    let end = events.min(after.saturating_add(limit as u64));
    let sql = "SELECT record FROM events WHERE place >= ?1 AND place < ?2 ORDER BY place";
    let texts = tx.select(sql, &[&place(key, after), &place(key, end)], Row::take)?;
    // A run that has lost an event may have lost the record of an effect.
    if texts.len() as u64 != end - after {
        return Err(Fault::Damaged(format!("run {run} lacks some of its events")));
    }
    Ok(texts)
}
