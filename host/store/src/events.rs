//! Reads the record of a run.

use async_trait::async_trait;
use paddock_agent::run::Record;
use paddock_agent::{Batch, Store, StoreError};
use sha2::{Digest, Sha256};

use crate::database::Database;
use crate::error::{Fault, Result};
use crate::sql::{Mode, Tx};
use crate::value::{Row, from_json};

/// How many places in `events` each run has.
pub(crate) const PLACES: i64 = 1 << 32;

/// The place of the event of the run `key` that has `after` events before it.
pub(crate) fn place(key: i64, after: u64) -> i64 {
    key.saturating_mul(PLACES).saturating_add_unsigned(after)
}

/// Writes from outside a run, such as a person's answer. To drive one, see [`Database::leased`].
#[async_trait]
impl Store for Database {
    async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError> {
        self.append_as(None, batch).await?;
        self.0.process.notify();
        Ok(())
    }

    async fn records(&self, run: &str) -> Result<Vec<Record>, StoreError> {
        self.records_after(run, 0, usize::MAX).await
    }

    async fn blob(&self, run: &str, name: &str) -> Result<Vec<u8>, StoreError> {
        let (run, name) = (run.to_owned(), name.to_owned());
        self.run(Mode::Bulk, move |tx| {
            let sql = "SELECT bytes FROM blobs JOIN runs ON run = key WHERE id = ?1 AND name = ?2";
            let found =
                tx.find(sql, &[&run, &name], |row| Ok(row.take::<Vec<u8>>().ok()))?.flatten();
            let missing =
                || Fault::Damaged(format!("it lacks the content {name:.12}")).in_run(&run);
            found.filter(|bytes| hex::encode(Sha256::digest(bytes)) == name).ok_or_else(missing)
        })
        .await
    }
}

impl Database {
    /// Up to `limit` events of a run, less its first `after`.
    pub async fn records_after(
        &self,
        run: &str,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let (id, run) = (run.to_owned(), run.to_owned());
        let texts = self.read(move |tx| stored(tx, &id, after, limit)).await?;
        self.compute(texts.iter().map(String::len).sum(), move || parse(&run, &texts)).await
    }
}

/// Those events, as they were written.
pub(crate) fn stored(tx: &dyn Tx, run: &str, after: u64, limit: usize) -> Result<Vec<String>> {
    let sql = "SELECT key, events FROM runs WHERE id = ?1";
    let found = tx.find(sql, &[&run], |row| Ok((row.take()?, row.take::<u64>()?)))?;
    let Some((key, events)) = found.filter(|(_, events)| *events > after) else {
        return Ok(Vec::new());
    };
    let end = events.min(after.saturating_add(limit as u64));
    let sql = "SELECT record FROM events WHERE place >= ?1 AND place < ?2 ORDER BY place";
    let texts = tx
        .select(sql, &[&place(key, after), &place(key, end)], Row::take)
        .map_err(|fault| fault.in_run(run))?;
    // A run that has lost an event may have lost the record of an effect.
    if texts.len() as u64 != end - after {
        return Err(Fault::Damaged("it lacks some of its events".to_owned()).in_run(run));
    }
    Ok(texts)
}

pub(crate) fn parse(run: &str, texts: &[String]) -> Result<Vec<Record>> {
    texts.iter().map(|text| from_json(text).map_err(|fault| fault.in_run(run))).collect()
}

/// The events of `run` that come before any damage.
pub(crate) fn readable_prefix(tx: &dyn Tx, run: &str) -> Result<Vec<Record>> {
    let key = tx.find("SELECT key FROM runs WHERE id = ?1", &[&run], Row::take)?;
    let Some(first) = key.map(|key| place(key, 0)) else { return Ok(Vec::new()) };
    let sql = "SELECT place, record FROM events WHERE place >= ?1 AND place < ?2 ORDER BY place";
    let rows = tx.rows(sql, &[&first, &(first + PLACES)])?;
    let read = |(place, mut row): (i64, Row)| {
        row.take::<i64>().ok().filter(|found| *found == place).and_then(|_| row.json().ok())
    };
    Ok((first..).zip(rows).map_while(read).collect())
}
