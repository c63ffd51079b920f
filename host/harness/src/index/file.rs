//! Reading one file of the sources.

use std::io::ErrorKind;

use anyhow::Result;
use jiff::Timestamp;
use paddock_agent::knowledge::{self, Chunk, Format};
use paddock_agent::model::Tokenizer;
use paddock_policy::GuestPath;
use paddock_sandbox::files::{FileInfo, Reader};
use paddock_sandbox::runtime::{Documents, ExtractError};
use rusqlite::{Connection, params};
use tokio::runtime::Handle;

use super::sources::Kind;

const MAX_TEXT_BYTES: usize = 4 << 20;
/// The coarsest tick of a common filesystem's clock.
const TICK_SECONDS: i64 = 2;

/// What the index knows of a file.
#[derive(Clone)]
pub(super) struct Known {
    /// What `stat` said when it was read. `None` has it read again.
    pub stamp: Option<String>,
    pub version: String,
    /// Why it has no text.
    pub problem: Option<String>,
}

/// A file as it was read.
pub(super) struct File<'a> {
    pub path: &'a GuestPath,
    pub known: Known,
    modified: i64,
    /// What replaces its chunks, or `None` if its content is as before.
    pub chunks: Option<Vec<Chunk>>,
}

/// Turns files into chunks. It blocks, so it must not be used on an async thread.
pub(super) struct Parser<'a> {
    pub reader: &'a mut Reader,
    pub documents: &'a Documents,
    pub tokenizer: Tokenizer,
}

impl Parser<'_> {
    /// Reads a file, and parses it unless its content is that of `old`.
    pub(super) fn read<'a>(
        &mut self,
        path: &'a GuestPath,
        (info, kind): &(FileInfo, Kind),
        old: Option<&Known>,
    ) -> File<'a> {
        // A write within the same tick of the clock would leave the stamp as it is.
        let settled = Timestamp::now().as_second().saturating_sub(info.changed.0) > TICK_SECONDS;
        let stamp = settled.then(|| stamp(info));
        let file = |known, chunks| File { path, known, modified: info.modified.0, chunks };
        let failed = |stamp, version, problem: String| {
            file(Known { stamp, version, problem: Some(problem) }, Some(Vec::new()))
        };

        let limit = if *kind == Kind::Document { Documents::MAX_BYTES } else { MAX_TEXT_BYTES };
        let bytes = match self.reader.read(path, limit as u64 + 1) {
            Ok(bytes) => bytes,
            Err(cause) => {
                // Other errors may pass with no change to the file.
                let stamp = stamp.filter(|_| cause.kind() == ErrorKind::PermissionDenied);
                return failed(stamp, String::new(), cause.to_string());
            }
        };
        let version = knowledge::version(&bytes);
        if let Some(old) = old.filter(|old| old.version == version) {
            return file(Known { stamp, ..old.clone() }, None);
        }
        match self.chunks(bytes, *kind) {
            Ok(chunks) => file(Known { stamp, version, problem: None }, Some(chunks)),
            Err(ExtractError::Unreadable(problem)) => failed(stamp, version, problem),
            Err(passing) => failed(None, String::new(), passing.to_string()),
        }
    }

    fn chunks(&self, bytes: Vec<u8>, kind: Kind) -> Result<Vec<Chunk>, ExtractError> {
        let (text, format) = match kind {
            Kind::Text(format) => (decode(bytes).map_err(ExtractError::Unreadable)?, format),
            Kind::Document => {
                (Handle::current().block_on(self.documents.text(bytes))?, Format::Markdown)
            }
        };
        if text.len() > MAX_TEXT_BYTES {
            return Err(ExtractError::Unreadable(format!("its text {}", too_large())));
        }
        Ok(knowledge::chunks(&text, format, &self.tokenizer))
    }
}

impl File<'_> {
    /// Writes the file's row, and gives its id.
    pub(super) fn record(&self, connection: &Connection) -> Result<i64> {
        let mut upsert = connection.prepare_cached(
            "INSERT INTO files (path, stamp, version, modified, problem) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (path) DO UPDATE SET stamp = ?2, version = ?3, modified = ?4, problem = ?5",
        )?;
        let (path, Known { stamp, version, problem }) = (self.path.as_str(), &self.known);
        upsert.execute(params![path, stamp, version, self.modified, problem])?;
        let mut select = connection.prepare_cached("SELECT id FROM files WHERE path = ?")?;
        Ok(select.query_row([path], |row| row.get(0))?)
    }
}

pub(super) fn stamp(FileInfo { inode, size, changed: (seconds, nanos), .. }: &FileInfo) -> String {
    format!("{inode} {size} {seconds}.{nanos}")
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(format!("it {}", too_large()));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| "it is not UTF-8 text; save it as UTF-8".to_owned())
}

fn too_large() -> String {
    format!("is larger than {} MiB; split it", MAX_TEXT_BYTES >> 20)
}
