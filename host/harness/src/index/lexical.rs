//! Ranking by shared terms, with BM25.

use std::collections::HashSet;

use anyhow::Result;
use paddock_agent::knowledge::query_terms;
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};

use super::Allow;
use super::hits::{Hit, Ranking, best};

/// Scoring takes most of a search's time, so about this many chunks are scored at most: those that
/// hold the query's rarest terms.
const MAX_SCORED: u32 = 1500;

const RANK: &str = "SELECT rowid, -bm25(terms) FROM terms WHERE terms MATCH ?";
/// The plus keeps SQLite from starting the search anew for each row.
const AMONG: &str = "AND +rowid IN (SELECT rowid FROM terms WHERE terms MATCH ?)";

/// The terms of a query, as FTS5 reads them.
pub(super) struct Query(Vec<String>);

impl Query {
    /// Terms hold only letters and digits, and each is quoted, so no text is ever syntax.
    pub(super) fn new(text: &str) -> Option<Self> {
        let quoted: Vec<_> = query_terms(text).iter().map(|term| format!("\"{term}\"")).collect();
        (!quoted.is_empty()).then_some(Self(quoted))
    }

    /// The best `limit` chunks among the files that are allowed.
    pub(super) fn search(
        &self,
        connection: &Connection,
        limit: usize,
        allow: Allow<'_>,
    ) -> Result<Vec<Hit>> {
        let rank = |sql: &str, queries: &[String]| {
            let mut select = connection.prepare(sql)?;
            let rows = select.query_map(params_from_iter(queries), |row| row.try_into())?;
            best(connection, rows.collect::<rusqlite::Result<Ranking>>()?, limit, allow)
        };
        if let Some(rarest) = self.rarest(connection)? {
            let hits = rank(&format!("{RANK} {AMONG}"), &[self.any(), rarest])?;
            if hits.len() == limit {
                return Ok(hits);
            }
        }
        rank(RANK, &[self.any()])
    }

    fn any(&self) -> String {
        self.0.join(" OR ")
    }

    /// A query for the rarest terms, unless it would hold all of them or none.
    fn rarest(&self, connection: &Connection) -> Result<Option<String>> {
        let mut count = connection
            .prepare("SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)")?;
        let mut counts = Vec::new();
        for term in &self.0 {
            let chunks: u32 = count.query_row(params![term, MAX_SCORED + 1], |row| row.get(0))?;
            counts.extend((chunks > 0).then_some((chunks, term.as_str())));
        }
        counts.sort_unstable();
        let within = counts.iter().scan(MAX_SCORED, |room, &(chunks, term)| {
            *room = room.checked_sub(chunks)?;
            Some(term)
        });
        let rarest: Vec<_> = within.collect();
        Ok((1..counts.len()).contains(&rarest.len()).then(|| rarest.join(" OR ")))
    }

    /// The terms of a chunk's text that match, as that text has them before stemming.
    pub(super) fn matches(&self, connection: &Connection, chunk: i64) -> Result<HashSet<String>> {
        let mut select = connection.prepare_cached(
            "SELECT highlight(terms, 1, '*', '') FROM terms WHERE terms MATCH ? AND rowid = ?",
        )?;
        let marked: Option<String> =
            select.query_row(params![self.any(), chunk], |row| row.get(0)).optional()?;
        let terms = marked.iter().flat_map(|marked| marked.split(' '));
        Ok(terms.filter_map(|term| term.strip_prefix('*')).map(str::to_owned).collect())
    }
}
