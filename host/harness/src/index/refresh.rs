//! Bringing the index into line with the disk.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;

use anyhow::{Context, Result};
use jiff::Timestamp;
use paddock_agent::knowledge::{self, Chunk, Format, terms};
use paddock_agent::model::Tokenizer;
use paddock_policy::GuestPath;
use paddock_sandbox::files::{FileInfo, Reader};
use rusqlite::{Connection, params};
use serde::Serialize;

use super::sources::{Listing, Skipped};
use super::{Corpus, database};
use crate::reporter::Reporter;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// An interrupted refresh keeps every batch that it finished.
const FILES_PER_COMMIT: usize = 500;
/// Past this, rewriting all terms once is quicker than erasing each file's where they lie.
const MAX_SINGLE_REMOVALS: usize = 100;
/// The coarsest tick of a common filesystem's clock.
const TICK_SECONDS: i64 = 2;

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

/// What the index knows of a file.
struct Known {
    stamp: Option<String>,
    version: String,
    problem: Option<String>,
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
        update(&mut write_lock.connect()?, &mut reader, listing, &*self.reporter)
            .with_context(|| self.database.cure())
    }
}

fn update(
    connection: &mut Connection,
    reader: &mut Reader,
    listing: Listing,
    reporter: &dyn Reporter,
) -> Result<Refreshed> {
    let known = known_files(connection)?;
    let removed = remove_unlisted(connection, &listing, &known)?;
    let stale: Vec<_> = stale(&listing, &known).collect();
    let (bar, tokenizer) = (reporter.begin("Indexing", Some(stale.len())), Tokenizer::default());
    let mut updated = 0;
    for batch in stale.chunks(FILES_PER_COMMIT) {
        let writes = super::write(connection)?;
        for &(path, (info, format)) in batch {
            let document = Document::read(reader, path, info, *format);
            let file = document.record(&writes)?;
            if known.get(path.as_str()).is_none_or(|old| old.version != document.version) {
                replace_chunks(&writes, file, path, document.chunks(&tokenizer))?;
                updated += usize::from(document.text.is_ok());
            }
            bar.advance(1);
        }
        writes.commit()?;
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
) -> impl Iterator<Item = (&'a GuestPath, &'a (FileInfo, Format))> {
    listing.files.iter().filter(|(path, (info, _))| {
        known.get(path.as_str()).is_none_or(|old| old.stamp != Some(stamp(info)))
    })
}

fn stamp(FileInfo { inode, size, changed: (seconds, nanos), .. }: &FileInfo) -> String {
    format!("{inode} {size} {seconds}.{nanos}")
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

/// A file as it was read.
struct Document<'a> {
    path: &'a GuestPath,
    format: Format,
    stamp: Option<String>,
    modified: i64,
    version: String,
    /// Or the reason why there is none.
    text: Result<String, String>,
}

impl<'a> Document<'a> {
    fn read(reader: &mut Reader, path: &'a GuestPath, info: &FileInfo, format: Format) -> Self {
        // A write within the same tick of the clock would leave the stamp as it is.
        let settled = Timestamp::now().as_second().saturating_sub(info.changed.0) > TICK_SECONDS;
        let bytes = reader.read(path, MAX_FILE_BYTES + 1);
        // Other errors may pass with no change to the file.
        let lasts = bytes.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::PermissionDenied);
        let stamp = (settled && lasts).then(|| stamp(info));
        let version = bytes.as_deref().map(knowledge::version).unwrap_or_default();
        let text = bytes.map_err(|cause| cause.to_string()).and_then(decode);
        Self { path, format, stamp, modified: info.modified.0, version, text }
    }

    /// Writes the file's row, and gives its id.
    fn record(&self, connection: &Connection) -> Result<i64> {
        let mut upsert = connection.prepare_cached(
            "INSERT INTO files (path, stamp, version, modified, problem) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (path) DO UPDATE SET stamp = ?2, version = ?3, modified = ?4, problem = ?5",
        )?;
        let (path, problem) = (self.path.as_str(), self.text.as_ref().err());
        upsert.execute(params![path, self.stamp, self.version, self.modified, problem])?;
        let mut select = connection.prepare_cached("SELECT id FROM files WHERE path = ?")?;
        Ok(select.query_row([path], |row| row.get(0))?)
    }

    fn chunks(&self, tokenizer: &Tokenizer) -> Vec<Chunk> {
        knowledge::chunks(self.text.as_deref().unwrap_or_default(), self.format, tokenizer)
    }
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} MiB; split it", MAX_FILE_BYTES >> 20));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| "it is not UTF-8 text; save it as UTF-8".to_owned())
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
