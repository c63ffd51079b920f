//! From scores to passages.

use anyhow::Result;
use jiff::Timestamp;
use paddock_agent::knowledge::Passage;
use paddock_policy::GuestPath;
use rusqlite::Connection;

use super::Allow;

/// The usual constant of reciprocal rank fusion: the larger, the less a first place counts.
const DAMPING: f64 = 60.0;

/// Chunk ids with their scores, in any order.
pub(super) type Ranking = Vec<(i64, f64)>;

/// A chunk that a search found, still whole.
#[derive(Clone, Debug)]
pub(super) struct Hit {
    pub chunk: i64,
    pub passage: Passage,
}

/// The `limit` chunks with the highest scores, among the files that are allowed.
pub(super) fn best(
    connection: &Connection,
    mut ranking: Ranking,
    limit: usize,
    allow: Allow<'_>,
) -> Result<Vec<Hit>> {
    ranking.sort_unstable_by(|(a, score), (b, other)| other.total_cmp(score).then(a.cmp(b)));
    let mut select = connection.prepare_cached(
        "SELECT path, heading, text, version, modified
         FROM chunks JOIN files ON files.id = file WHERE chunks.id = ?",
    )?;
    let mut hits = Vec::new();
    for (chunk, score) in ranking {
        if hits.len() == limit {
            break;
        }
        let (path, heading, text, version, modified): (String, _, _, _, _) =
            select.query_row([chunk], |row| row.try_into())?;
        let (path, modified) = (GuestPath::parse(&path)?, time(modified));
        if allow(&path) {
            let passage = Passage { path, heading, text, version, modified, score };
            hits.push(Hit { chunk, passage });
        }
    }
    Ok(hits)
}

/// Merges rankings by their places, since their scores are in different units. In a tie, the
/// earlier ranking wins.
pub(super) fn fuse(rankings: [Vec<Hit>; 2]) -> Vec<Hit> {
    let mut fused: Vec<Hit> = Vec::new();
    for (place, mut hit) in rankings.into_iter().flat_map(|ranking| (1_u32..).zip(ranking)) {
        hit.passage.score = 1.0 / (DAMPING + f64::from(place));
        match fused.iter_mut().find(|known| known.chunk == hit.chunk) {
            Some(known) => known.passage.score += hit.passage.score,
            None => fused.push(hit),
        }
    }
    fused.sort_by(|a, b| b.passage.score.total_cmp(&a.passage.score));
    fused
}

/// A time as the index stores it. A filesystem can hold times that no calendar does.
fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}
