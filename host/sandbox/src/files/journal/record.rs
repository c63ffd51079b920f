//! The note on disk from which a commit can be taken back.
//!
//! It has two lines of JSON, each synced before the work that it describes. The first says where
//! spares may lie. The second identifies the new entries, once they are all built. A line without
//! its end was torn, so its work never began.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};

use super::create_durably;
use crate::files::volume::{Kind, Meta, Time};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    pub(super) receipt: String,
    /// Makes the names of its spares unique.
    pub(super) nonce: u32,
    /// Not `PathBuf`, which can be stored only if it is UTF-8.
    pub(super) roots: Vec<OsString>,
    pub(super) swaps: Vec<Swap>,
}

/// A path in one of a commit's root folders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct RootedPath {
    pub(super) root: usize,
    pub(super) path: GuestPath,
}

/// One path that loses its entry, gains one, or both.
#[derive(Serialize, Deserialize)]
pub(super) struct Swap {
    pub(super) spot: RootedPath,
    /// The guest's name for it, for messages.
    pub(super) shown: GuestPath,
    /// Where its spares lie: the nearest folder above it that the commit leaves alone.
    #[serde(rename = "shelf")]
    pub(super) spares_folder: GuestPath,
    pub(super) old: Option<FileIdentity>,
}

/// The new entry of each swap, if it has one.
pub(super) type Built = Vec<Option<FileIdentity>>;

/// Tells an entry from any other, and from itself after an edit. A rename does not change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileIdentity {
    pub(super) kind: Kind,
    pub(super) inode: u64,
    content: Option<(u64, Time)>,
}

impl From<Meta> for FileIdentity {
    fn from(meta: Meta) -> Self {
        let content = (meta.kind != Kind::Folder).then_some((meta.size, meta.modified));
        Self { kind: meta.kind, inode: meta.inode, content }
    }
}

impl Record {
    pub(super) fn new(receipt: String, roots: Vec<PathBuf>, swaps: Vec<Swap>) -> Self {
        let roots = roots.into_iter().map(OsString::from).collect();
        Self { version: VERSION, receipt, nonce: rand::random(), roots, swaps }
    }

    /// Returns the file, for the second line.
    pub(super) fn write(&self, path: &Path) -> io::Result<File> {
        let mut file = create_durably(path)?;
        append(&mut file, self)?;
        Ok(file)
    }

    pub(super) fn read(path: &Path) -> io::Result<Option<(Self, Option<Built>)>> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }

        if !path.try_exists()? {
            return Ok(None);
        }
        let text = fs::read(path)?;
        let mut lines = text.split_inclusive(|byte| *byte == b'\n').filter(|l| l.ends_with(b"\n"));
        let Some(first) = lines.next() else { return Ok(None) };
        if serde_json::from_slice::<Head>(first)?.version > VERSION {
            return Err(io::Error::other("it was begun by a newer Paddock, which must finish it"));
        }
        let built = lines.next().map(serde_json::from_slice).transpose()?;
        Ok(Some((serde_json::from_slice(first)?, built)))
    }
}

pub(super) fn append(file: &mut File, line: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(line)?;
    line.push(b'\n');
    file.write_all(&line)?;
    file.sync_data()
}
