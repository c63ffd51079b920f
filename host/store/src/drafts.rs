//! A reply that is still being written, for a stream on another worker. It is no part of the record.

use std::time::Duration;

use jiff::Timestamp;
use paddock_agent::StoreError;

use crate::database::{Database, later};
use crate::value::Row;

/// How long a wish for a run's drafts lasts, in case its worker dies.
const LIFETIME: Duration = Duration::from_secs(3600);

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
        self.write(move |tx| {
            tx.execute("DELETE FROM drafts WHERE expires < ?1", &[&Timestamp::now()])?;
            let sql = "INSERT INTO drafts VALUES (?1, 0, '', ?2) ON CONFLICT (run) DO UPDATE SET expires = ?2";
            tx.execute(sql, &[&run, &later(LIFETIME)]).map(drop)
        })
        .await
    }

    /// The runs whose drafts are wanted.
    pub async fn wanted_drafts(&self) -> Result<Vec<String>, StoreError> {
        self.select("SELECT run FROM drafts", &[], Row::take).await
    }

    /// Overwrites the draft of `run`, if that is wanted. `None` ends the sharing.
    pub async fn share_draft(&self, run: &str, draft: Option<Draft>) -> Result<(), StoreError> {
        let run = run.to_owned();
        self.write(move |tx| match &draft {
            Some(Draft { request, text }) => tx
                .execute(
                    "UPDATE drafts SET request = ?2, text = ?3 WHERE run = ?1",
                    &[&run, request, text],
                )
                .map(drop),
            None => tx.execute("DELETE FROM drafts WHERE run = ?1", &[&run]).map(drop),
        })
        .await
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
