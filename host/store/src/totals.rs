//! What the list of runs adds up to.

use std::collections::BTreeMap;

use jiff::Timestamp;
use paddock_agent::StoreError;
use serde::Serialize;

use crate::database::Database;
use crate::fence::{holder, is_held};
use crate::runs::spending;
use crate::sql::Tx;
use crate::status::RunStatus;

/// The sums over the runs that [`Database::list`] gives for a period.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Totals {
    /// How many runs have each status.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub runs: BTreeMap<&'static str, u64>,
    /// Tokens sent and received.
    pub tokens: u64,
    /// Their cost, where prices are known.
    pub cost: Option<f64>,
}

impl Database {
    /// Adds up the runs that started at `since` or later.
    pub async fn totals(&self, since: Timestamp) -> Result<Totals, StoreError> {
        self.read(move |tx: &dyn Tx| {
            let ([_, tokens, cost], among) = (spending(), "own.parent IS NULL AND own.started >= ?1");
            let runs = RunStatus::ALL.iter().map(|status| (status.name(), 0)).collect();
            let mut totals = Totals { runs, tokens: 0, cost: None };
            let sql = format!(
                "SELECT own.status, count(*), CAST(sum({tokens}) AS BIGINT), sum({cost})
                 FROM runs own WHERE {among} GROUP BY own.status"
            );
            tx.select(&sql, &[&since], |row| {
                let status: RunStatus = row.take()?;
                totals.runs.insert(status.name(), row.take()?);
                totals.tokens = totals.tokens.saturating_add(row.take()?);
                let cost: Option<f64> = row.take()?;
                totals.cost = totals.cost.into_iter().chain(cost).reduce(|sum, it| sum + it);
                Ok(())
            })?;

            // Only once it is read is a running run told from an interrupted one.
            let sql = format!(
                "SELECT {} FROM runs own WHERE {among} AND own.status = 'running' AND own.status <> 'finished'",
                holder(tx, "own")
            );
            let held = tx.select(&sql, &[&since], |row| is_held(tx, row))?;
            for (status, is_held) in [(RunStatus::Running, true), (RunStatus::Interrupted, false)] {
                let runs = held.iter().filter(|it| **it == is_held).count();
                totals.runs.insert(status.name(), runs as u64);
            }
            Ok(totals)
        })
        .await
    }
}
