//! What a guest can do with files, as data, and the handles that it holds.

mod run;

use std::hash::{DefaultHasher, Hash, Hasher};

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

pub(crate) use self::run::OpenFiles;
use super::overlay::{Opening, Status};
use super::volume::Kind;

/// An open file, folder or listing. It means something only within the call that opened it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileId(pub u64);

impl FileId {
    /// The one preopened folder, which is never closed.
    pub(crate) const ROOT: Self = Self(0);
}

/// A path as the guest gave it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct At {
    /// Where `path` starts from.
    pub folder: FileId,
    pub path: String,
    /// Whether a link at its end is followed.
    pub follow: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FileOp {
    Open(At, Opening),
    Close(FileId),
    Read {
        file: FileId,
        offset: u64,
        length: u64,
    },
    Write {
        file: FileId,
        /// `None` appends.
        offset: Option<u64>,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    SetSize(FileId, u64),
    /// Opens a listing of a folder.
    List(FileId),
    /// Takes the next few entries of a listing, or none at its end.
    NextEntries(FileId),
    CreateFolder(At),
    RemoveFolder(At),
    RemoveFile(At),
    Rename(At, At),
    /// Is always refused.
    CreateLink(At),
    ReadLink(At),
    Status(FileId),
    StatusAt(At),
    IsSame(FileId, FileId),
    Identify(At),
    Touch(FileId),
    TouchAt(At),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FileReply {
    Done,
    Opened(Opened),
    Read {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        ended: bool,
    },
    Listing(FileId),
    Entries(Vec<(String, Kind)>),
    Link(String),
    Status(Status),
    IsSame(bool),
    Identity(u64),
}

/// What never changes about an open file or folder.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Opened {
    pub id: FileId,
    pub kind: Kind,
    pub readable: bool,
    pub writable: bool,
    pub identity: u64,
}

impl Opened {
    pub(crate) fn root() -> Self {
        Self::folder(FileId::ROOT, &GuestPath::root())
    }

    fn folder(id: FileId, path: &GuestPath) -> Self {
        Self { id, kind: Kind::Folder, readable: true, writable: false, identity: identity(path) }
    }
}

/// Guests use this as an inode number. It tells them nothing about the host.
fn identity(path: &GuestPath) -> u64 {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    hasher.finish()
}

/// All that a guest is told of an operation that failed.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FileError(#[serde(with = "Code")] pub ErrorCode);

#[derive(Serialize, Deserialize)]
#[serde(remote = "ErrorCode")]
enum Code {
    Access,
    WouldBlock,
    Already,
    BadDescriptor,
    Busy,
    Deadlock,
    Quota,
    Exist,
    FileTooLarge,
    IllegalByteSequence,
    InProgress,
    Interrupted,
    Invalid,
    Io,
    IsDirectory,
    Loop,
    TooManyLinks,
    MessageSize,
    NameTooLong,
    NoDevice,
    NoEntry,
    NoLock,
    InsufficientMemory,
    InsufficientSpace,
    NotDirectory,
    NotEmpty,
    NotRecoverable,
    Unsupported,
    NoTty,
    NoSuchDevice,
    Overflow,
    NotPermitted,
    Pipe,
    ReadOnly,
    InvalidSeek,
    TextFileBusy,
    CrossDevice,
}
