//! The chunks' embeddings in the database.

use anyhow::Result;
use paddock_policy::GuestPath;
use rusqlite::{Connection, params};

use super::hits::Ranking;

const UNEMBEDDED: &str =
    "SELECT id FROM chunks WHERE id NOT IN (SELECT chunk FROM vectors WHERE model = ?)";

/// A chunk that has no vector yet.
pub(super) struct Pending {
    chunk: i64,
    pub path: GuestPath,
    pub heading: String,
    pub text: String,
}

/// The chunks that lack a vector of `model`.
pub(super) fn missing(connection: &Connection, model: &str) -> Result<Vec<i64>> {
    let mut select = connection.prepare(UNEMBEDDED)?;
    Ok(select.query_map([model], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

/// Those of `chunks` that are still there.
pub(super) fn pending(connection: &Connection, chunks: &[i64]) -> Result<Vec<Pending>> {
    let mut select = connection.prepare(
        "SELECT path, heading, text FROM chunks JOIN files ON files.id = file WHERE chunks.id = ?",
    )?;
    let mut pending = Vec::new();
    for &chunk in chunks {
        if let Some(row) = select.query([chunk])?.next()? {
            let (path, heading, text): (String, _, _) = row.try_into()?;
            pending.push(Pending { chunk, path: GuestPath::parse(&path)?, heading, text });
        }
    }
    Ok(pending)
}

/// Keeps the vector of each chunk that has not changed in the meantime.
pub(super) fn store(
    connection: &mut Connection,
    model: &str,
    chunks: &[Pending],
    vectors: Vec<Vec<f32>>,
) -> Result<()> {
    let writes = super::write(connection)?;
    for (Pending { chunk, text, .. }, vector) in chunks.iter().zip(vectors) {
        let bytes: Vec<u8> = vector.into_iter().flat_map(f32::to_le_bytes).collect();
        let insert = "REPLACE INTO vectors SELECT id, ?, ? FROM chunks WHERE id = ? AND text = ?";
        writes.prepare_cached(insert)?.execute(params![model, bytes, chunk, text])?;
    }
    Ok(writes.commit()?)
}

/// The cosine of every chunk that leans towards `query`. `None`: the vectors differ in size.
pub(super) fn rank(connection: &Connection, model: &str, query: &[f32]) -> Result<Option<Ranking>> {
    let mut select = connection.prepare("SELECT chunk, vector FROM vectors WHERE model = ?")?;
    let mut rows = select.query([model])?;
    let mut ranking = Ranking::new();
    while let Some(row) = rows.next()? {
        let (numbers, _) = row.get_ref(1)?.as_blob()?.as_chunks();
        if numbers.len() != query.len() {
            return Ok(None);
        }
        let cosine: f32 = numbers.iter().zip(query).map(|(a, b)| f32::from_le_bytes(*a) * b).sum();
        if cosine > 0.0 {
            ranking.push((row.get(0)?, cosine.into()));
        }
    }
    Ok(Some(ranking))
}
