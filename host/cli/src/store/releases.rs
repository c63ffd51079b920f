//! Runs by the release that they used.

use paddock_agent::StoreError;
use serde::Serialize;

use super::Sqlite;

/// How the runs of one version went. A workflow or a plan counts as one, with all its parts.
#[derive(Debug, Serialize)]
pub(crate) struct Tally {
    pub runs: u32,
    pub finished: u32,
    pub failed: u32,
    /// Those that a limit ended.
    pub limited: u32,
    /// Calls that failed, or that the model got wrong.
    pub tool_errors: u32,
    pub tokens: f64,
    pub cost: Option<f64>,
}

impl Sqlite {
    /// The version of the latest turn of a conversation.
    pub(crate) async fn release_of_session(
        &self,
        name: &str,
    ) -> Result<Option<String>, StoreError> {
        let sql = "SELECT record ->> '$.event.started.release' AS version
                   FROM runs JOIN events ON run = key AND seq = 0
                   WHERE session = ? AND version IS NOT NULL ORDER BY key DESC LIMIT 1";
        Ok(self.select(sql, [name], |row| row.get(0))?.pop())
    }

    /// The figures of the version `hash`.
    pub(crate) async fn tally(&self, hash: &str) -> Result<Tally, StoreError> {
        let sql = "WITH starts AS MATERIALIZED (
                       SELECT key, id, status, tokens, cost,
                              record ->> '$.event.started.release' AS version,
                              coalesce(record ->> '$.event.started.parent', id) AS root
                       FROM runs JOIN events ON run = key AND seq = 0),
                   roots AS (SELECT * FROM starts WHERE root = id AND version = ?),
                   errors AS (
                       SELECT run FROM events, json_each(record, '$.event.observed[1]') AS outcome
                       WHERE run IN (SELECT key FROM starts WHERE root IN (SELECT id FROM roots))
                       AND coalesce(outcome.key, outcome.value)
                           IN ('failed', 'invalid', 'no_such_tool', 'unreadable'))
                   SELECT count(*), count(*) FILTER (WHERE status = 'finished'),
                          count(*) FILTER (WHERE status = 'failed'),
                          count(*) FILTER (WHERE status = 'limit'),
                          (SELECT count(*) FROM errors), total(tokens), sum(cost)
                   FROM roots";
        self.with(|db| {
            db.query_row(sql, [hash], |row| {
                Ok(Tally {
                    runs: row.get(0)?,
                    finished: row.get(1)?,
                    failed: row.get(2)?,
                    limited: row.get(3)?,
                    tool_errors: row.get(4)?,
                    tokens: row.get(5)?,
                    cost: row.get(6)?,
                })
            })
        })
    }
}
