//! Bringing the index into line with the disk.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use paddock_agent::knowledge::{Chunk, terms};
use paddock_agent::model::Tokenizer;
use paddock_policy::GuestPath;
use paddock_sandbox::files::{FileInfo, Reader};
use rusqlite::{Connection, params};
use serde::Serialize;

use super::file::{File, Known, Parser, stamp};
use super::sources::{Kind, Listing, Skipped};
use super::{Corpus, database};
use crate::reporter::Reporter;

/// An interrupted refresh keeps every batch that it finished.
const FILES_PER_COMMIT: usize = 500;
/// Past this, rewriting all terms once is quicker than erasing each file's where they lie.
const MAX_SINGLE_REMOVALS: usize = 100;

/// What a refresh found and did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Refreshed {
    /// Files in the index now.
    pub files: usize,
    /// Files that were new or had new content.
    pub updated: usize,
    /// Files that left.
    pub removed: usize,
    /// What could not be indexed.
    pub skipped: Vec<Skipped>,
    /// Why some chunks have no embedding. A search that follows says so too.
    pub notice: Option<String>,
}

type KnownFiles = HashMap<String, Known>;

impl Corpus {
    pub(super) fn refresh(&self) -> Result<Refreshed> {
        match self.try_refresh() {
            Err(error) if database::is_damage(&error) => self.rebuild(),
            other => other,
        }
    }

    pub(super) fn rebuild(&self) -> Result<Refreshed> {
        self.database.write_lock()?.discard()?;
        self.try_refresh()
    }

    fn try_refresh(&self) -> Result<Refreshed> {
        let listing = self.sources.list(&mut Reader::new(&self.tree))?;
        let known = self.database.read(known_files)?;
        if known.len() == listing.files.len() && stale(&listing, &known).next().is_none() {
            return Ok(report(listing, known));
        }
        // The wait may be long, so the disk is listed again after it.
        let write_lock = self.database.write_lock()?;
        let mut reader = Reader::new(&self.tree);
        let listing = self.sources.list(&mut reader)?;
        let parser = Parser {
            reader: &mut reader,
            documents: &self.documents,
            tokenizer: Tokenizer::default(),
        };
        update(&mut write_lock.connect()?, parser, listing, &*self.reporter)
            .with_context(|| self.database.cure())
    }
}

fn update(
    connection: &mut Connection,
    mut parser: Parser,
    listing: Listing,
    reporter: &dyn Reporter,
) -> Result<Refreshed> {
    let known = known_files(connection)?;
    let removed = remove_unlisted(connection, &listing, &known)?;
    let (documents, texts): (Vec<_>, Vec<_>) =
        stale(&listing, &known).partition(|(_, (_, kind))| *kind == Kind::Document);
    let bar = reporter.begin("Indexing", Some(texts.len() + documents.len()));
    let mut updated = 0;
    for batch in texts.chunks(FILES_PER_COMMIT) {
        let writes = super::write(connection)?;
        for &(path, listed) in batch {
            let file = parser.read(path, listed, known.get(path.as_str()));
            updated += usize::from(store(&writes, file)?);
            bar.advance(1);
        }
        writes.commit()?;
    }
    // A document may take longer than other writers wait, so it is read outside the transaction.
    for (path, listed) in documents {
        let file = parser.read(path, listed, known.get(path.as_str()));
        let writes = super::write(connection)?;
        updated += usize::from(store(&writes, file)?);
        writes.commit()?;
        bar.advance(1);
    }
    // Each commit leaves a segment, and a search looks each term up in all of them. Merging takes
    // as long as the index is large, so it is done only after a large part has been written.
    if updated > FILES_PER_COMMIT.max(listing.files.len() / 4)
        && let Err(error) =
            connection.execute_batch("INSERT INTO terms (terms) VALUES ('optimize')")
    {
        tracing::warn!(%error, "the index is complete, but its segments are not merged");
    }
    Ok(Refreshed { updated, removed, ..report(listing, known_files(connection)?) })
}

fn known_files(connection: &Connection) -> Result<KnownFiles> {
    let mut select = connection.prepare("SELECT path, stamp, version, problem FROM files")?;
    let rows = select.query_map([], |row| {
        Ok((row.get(0)?, Known { stamp: row.get(1)?, version: row.get(2)?, problem: row.get(3)? }))
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

fn stale<'a>(
    listing: &'a Listing,
    known: &'a KnownFiles,
) -> impl Iterator<Item = (&'a GuestPath, &'a (FileInfo, Kind))> {
    listing.files.iter().filter(|(path, (info, _))| {
        known.get(path.as_str()).is_none_or(|old| old.stamp != Some(stamp(info)))
    })
}

fn remove_unlisted(
    connection: &mut Connection,
    listing: &Listing,
    known: &KnownFiles,
) -> Result<usize> {
    let listed: HashSet<&str> = listing.files.keys().map(GuestPath::as_str).collect();
    let gone: Vec<_> = known.keys().filter(|path| !listed.contains(path.as_str())).collect();
    let in_bulk = gone.len() > MAX_SINGLE_REMOVALS;
    let writes = super::write(connection)?;
    if in_bulk {
        writes.execute_batch("INSERT INTO terms (terms, rank) VALUES ('secure-delete', 0)")?;
    }
    for path in &gone {
        writes.prepare_cached("DELETE FROM files WHERE path = ?")?.execute([path])?;
    }
    if in_bulk {
        writes.execute_batch(
            "INSERT INTO terms (terms) VALUES ('optimize');
             INSERT INTO terms (terms, rank) VALUES ('secure-delete', 1);",
        )?;
    }
    writes.commit()?;
    Ok(gone.len())
}

fn report(Listing { files, mut skipped }: Listing, mut known: KnownFiles) -> Refreshed {
    let mut report = Refreshed::default();
    for path in files.into_keys() {
        match known.remove(path.as_str()).and_then(|known| known.problem) {
            Some(reason) => skipped.push(Skipped { path, reason }),
            None => report.files += 1,
        }
    }
    Refreshed { skipped, ..report }
}

/// Writes what was read, and says whether that was new text.
fn store(connection: &Connection, file: File) -> Result<bool> {
    let id = file.record(connection)?;
    let Some(chunks) = file.chunks else { return Ok(false) };
    replace_chunks(connection, id, file.path, chunks)?;
    Ok(file.known.problem.is_none())
}

/// Chunks that an edit did not touch stay as they are, and so keep their vectors.
fn replace_chunks(
    connection: &Connection,
    file: i64,
    path: &GuestPath,
    chunks: Vec<Chunk>,
) -> Result<()> {
    let mut select =
        connection.prepare_cached("SELECT heading, text, id FROM chunks WHERE file = ?")?;
    let rows = select.query_map([file], |row| {
        Ok((Chunk { heading: row.get(0)?, text: row.get(1)? }, row.get(2)?))
    })?;
    let old: HashMap<Chunk, i64> = rows.collect::<rusqlite::Result<_>>()?;
    let mut wanted: HashSet<&Chunk> = chunks.iter().collect();
    for (_, id) in old.iter().filter(|(chunk, _)| !wanted.remove(chunk)) {
        connection.prepare_cached("DELETE FROM chunks WHERE id = ?")?.execute([id])?;
    }
    let name = path.as_str().rsplit_once('.').map_or("", |(name, _)| name);
    for Chunk { heading, text } in chunks.iter().filter(|chunk| wanted.remove(chunk)) {
        let id = connection
            .prepare_cached("INSERT INTO chunks (file, heading, text) VALUES (?, ?, ?)")?
            .insert(params![file, heading, text])?;
        let (title, body) = (terms(&format!("{name} {heading}")).join(" "), terms(text).join(" "));
        connection
            .prepare_cached("INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)")?
            .execute(params![id, title, body])?;
    }
    Ok(())
}
