//! What the gate carries from one run to the next.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_policy::{Marks, Remembered};
use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Sqlite, json, time, to_json};

/// A remembered answer, as `approvals remembered` lists it.
#[derive(Debug, Serialize)]
pub(crate) struct Standing {
    /// The approval that it was given to.
    pub id: String,
    /// The one run that it holds for, unless it holds always.
    pub run_id: Option<String>,
    #[serde(flatten)]
    pub entry: Remembered,
    pub by: String,
    pub at: Timestamp,
}

impl Sqlite {
    /// The answers that hold for `run`.
    pub(crate) async fn remembered(&self, run: &str) -> Result<Vec<Remembered>, StoreError> {
        let sql = "SELECT entry FROM remembered WHERE run IS NULL OR run = ?";
        self.select(sql, [run], |row| json(row, 0))
    }

    /// Every answer that can still settle an ask.
    pub(crate) async fn standing(&self) -> Result<Vec<Standing>, StoreError> {
        let sql = "SELECT approval, run, entry, who, at FROM remembered LEFT JOIN runs ON run = id
                   WHERE status IS NOT 'finished' ORDER BY at";
        self.select(sql, [], |row| {
            let (entry, at) = (json(row, 2)?, time(row, 4)?);
            Ok(Standing { id: row.get(0)?, run_id: row.get(1)?, entry, by: row.get(3)?, at })
        })
    }

    /// Forgets what was remembered from one approval, and says whether there was anything.
    pub(crate) async fn revoke(&self, approval: &str) -> Result<bool, StoreError> {
        self.with(|db| Ok(db.execute("DELETE FROM remembered WHERE approval = ?", [approval])? > 0))
    }

    /// The run in which the call or request with this hash has an unknown effect, if any.
    pub(crate) async fn doubt(&self, subject: &str) -> Result<Option<String>, StoreError> {
        let sql = "SELECT id, iif(ended, NULL, owner) FROM doubts JOIN runs ON run = key WHERE subject = ?";
        let read = |row: &Row<'_>| Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?));
        let runs = self.select(sql, [subject], read)?;
        // An effect whose process is still waiting for the reply is not in doubt yet.
        let abandoned =
            |owner: &Option<String>| owner.as_ref().is_none_or(|it| !self.owners.is_alive(it));
        Ok(runs.into_iter().find(|(_, owner)| abandoned(owner)).map(|(run, _)| run))
    }

    /// The marks of the runs that wrote to `plugin`'s state.
    pub(crate) async fn state_marks(&self, plugin: &str) -> Result<Marks, StoreError> {
        let sql = "SELECT private, untrusted FROM state_marks WHERE plugin = ?";
        let read = |row: &Row<'_>| Ok(Marks { private: row.get(0)?, untrusted: row.get(1)? });
        Ok(self.select(sql, [plugin], read)?.pop().unwrap_or_default())
    }

    /// Adds to those marks.
    pub(crate) async fn mark_state(&self, plugin: &str, marks: &Marks) -> Result<(), StoreError> {
        let sql = "INSERT INTO state_marks VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
                   SET private = coalesce(private, ?2), untrusted = coalesce(untrusted, ?3)";
        self.with(|db| db.execute(sql, params![plugin, marks.private, marks.untrusted]).map(drop))
    }

    /// The cached result under `key`, unless it has expired.
    pub(crate) async fn result<T: DeserializeOwned>(
        &self,
        key: &str,
    ) -> Result<Option<T>, StoreError> {
        let sql = "SELECT entry FROM results WHERE key = ? AND expires > ?";
        let now = Timestamp::now().as_millisecond();
        Ok(self.select(sql, params![key, now], |row| json(row, 0))?.pop())
    }

    /// Caches a result until `expires`.
    pub(crate) async fn keep_result(
        &self,
        key: &str,
        entry: &(impl Serialize + Sync),
        expires: Timestamp,
    ) -> Result<(), StoreError> {
        self.with(|db| {
            db.execute(
                "DELETE FROM results WHERE expires <= ?",
                [Timestamp::now().as_millisecond()],
            )?;
            let row = params![key, expires.as_millisecond(), to_json(entry)?];
            db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row).map(drop)
        })
    }
}
