//! A reply that is still being written, for a stream on another worker. It is no part of the record.

use paddock_agent::StoreError;

use crate::database::Database;
use crate::error::Result;
use crate::sql::Tx;
use crate::value::Row;

/// What a model has written so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    /// The number of the event that asked for it.
    pub request: u64,
    /// The text.
    pub text: String,
}

impl Database {
    /// Asks whichever worker drives `run` to share its drafts.
    pub async fn want_drafts(&self, run: &str) -> Result<(), StoreError> {
        let run = run.to_owned();
        let sql = "INSERT INTO drafts VALUES (?1, 0, '') ON CONFLICT (run) DO NOTHING";
        self.write(move |tx| tx.execute(sql, &[&run]).map(drop)).await
    }

    /// The runs whose drafts are wanted.
    pub async fn wanted_drafts(&self) -> Result<Vec<String>, StoreError> {
        self.select("SELECT run FROM drafts", &[], Row::take).await
    }

    /// Overwrites the draft of `run`, if that is wanted.
    pub async fn share_draft(
        &self,
        run: &str,
        Draft { request, text }: Draft,
    ) -> Result<(), StoreError> {
        let (run, sql) =
            (run.to_owned(), "UPDATE drafts SET request = ?2, text = ?3 WHERE run = ?1");
        self.write(move |tx| tx.execute(sql, &[&run, &request, &text]).map(drop)).await
    }

    /// The draft of `run` as it was last shared. `None` if it is not wanted.
    pub async fn draft(&self, run: &str) -> Result<Option<Draft>, StoreError> {
        let read = |row: &mut Row| Ok(Draft { request: row.take()?, text: row.take()? });
        Ok(self
            .select("SELECT request, text FROM drafts WHERE run = ?1", &[&run], read)
            .await?
            .pop())
    }
}

/// Deletes those of the runs that have stopped.
pub(crate) fn delete_stale(tx: &dyn Tx) -> Result<()> {
    let sql = "DELETE FROM drafts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = run AND status = 'running')";
    tx.execute(sql, &[]).map(drop)
}
