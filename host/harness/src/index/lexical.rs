//! Ranking by shared terms, with BM25.

use std::collections::HashSet;

use anyhow::Result;
use paddock_agent::knowledge::{query_terms, terms};
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};

use super::Allow;
use super::hits::{Hit, Ranking, best};

/// Scoring takes most of a search's time, so about this many chunks are scored at most: those that
/// hold the query's rarest terms.
const MAX_SCORED: u32 = 1500;

/// In a script without spaces, a character that more chunks than this hold says little beside the
/// pairs that it is part of, and takes the longest to score.
const COMMON_CHARACTER: u32 = 300;

const RANK: &str = "SELECT rowid, -bm25(terms) FROM terms WHERE terms MATCH ?";
/// The plus keeps SQLite from starting the search anew for each row.
const AMONG: &str = "AND +rowid IN (SELECT rowid FROM terms WHERE terms MATCH ?)";

/// The terms of a query.
pub(super) struct Query(Vec<String>);

/// What FTS5 reads as any of `terms`. They hold only letters and digits, and each is quoted, so no
/// text is ever syntax.
fn any<'a>(terms: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(terms.into_iter().map(|term| format!("\"{term}\""))).join(" OR ")
}

impl Query {
    pub(super) fn new(text: &str) -> Option<Self> {
        Some(query_terms(text)).filter(|terms| !terms.is_empty()).map(Self)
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
        let (counts, has_left_out) = self.telling(connection)?;
        let within = counts.iter().scan(MAX_SCORED, |room, &(chunks, term)| {
            *room = room.checked_sub(chunks)?;
            Some(term)
        });
        let (rarest, telling) = (Vec::from_iter(within), any(counts.iter().map(|it| it.1)));
        let hits = if (1..counts.len()).contains(&rarest.len()) {
            rank(&format!("{RANK} {AMONG}"), &[telling, any(rarest)])?
        } else if has_left_out && !counts.is_empty() {
            rank(RANK, &[telling])?
        } else {
            Vec::new()
        };
        if hits.len() == limit { Ok(hits) } else { rank(RANK, &[any(&self.0)]) }
    }

    /// The terms that occur, rarest first and with their numbers of chunks, and whether any common
    /// character was left out.
    fn telling(&self, connection: &Connection) -> Result<(Vec<(u32, &String)>, bool)> {
        let mut count = connection
            .prepare("SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)")?;
        // Only a pair splits into further terms.
        let paired: HashSet<_> = self
            .0
            .iter()
            .flat_map(|whole| terms(whole).into_iter().filter(move |it| it != whole))
            .collect();
        let (mut counts, mut has_left_out) = (Vec::new(), false);
        for term in &self.0 {
            let most = if paired.contains(term) { COMMON_CHARACTER } else { MAX_SCORED };
            let chunks: u32 = count.query_row(params![any([term]), most + 1], |row| row.get(0))?;
            let is_left_out = chunks > most && paired.contains(term);
            has_left_out |= is_left_out;
            counts.extend((chunks > 0 && !is_left_out).then_some((chunks, term)));
        }
        counts.sort_unstable();
        Ok((counts, has_left_out))
    }

    /// The terms of a chunk's text that match, as that text has them before stemming.
    pub(super) fn matches(&self, connection: &Connection, chunk: i64) -> Result<HashSet<String>> {
        let mut select = connection.prepare_cached(
            "SELECT highlight(terms, 1, '*', '') FROM terms WHERE terms MATCH ? AND rowid = ?",
        )?;
        let marked: Option<String> =
            select.query_row(params![any(&self.0), chunk], |row| row.get(0)).optional()?;
        let terms = marked.iter().flat_map(|marked| marked.split(' '));
        Ok(terms.filter_map(|term| term.strip_prefix('*')).map(str::to_owned).collect())
    }
}
