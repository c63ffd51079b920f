//! Carries a [`FileOp`] out on a call's [`Files`].

use std::collections::HashMap;
use std::sync::Arc;

use paddock_policy::GuestPath;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::{At, FileError, FileId, FileOp, FileReply, Opened, identity};
use crate::files::fault::{Attempt, Fault, Halted};
use crate::files::inode::OpenFile;
use crate::files::overlay::{Files, Handle, Listing, Target};
use crate::files::volume::Kind;

/// How many entries of a listing are handed over at once.
const ENTRIES_AT_ONCE: usize = 256;

/// A call's files, and those that its guest has open. The quota bounds how many that are.
pub(crate) struct OpenFiles {
    pub files: Files,
    handles: Handles,
    listings: HashMap<FileId, Listing>,
    last_id: u64,
}

struct Handles(HashMap<FileId, Handle>);

impl OpenFiles {
    pub(crate) fn new(files: Files) -> Self {
        let handles = Handles(files.root().map(|root| (FileId::ROOT, root)).into_iter().collect());
        Self { files, handles, listings: HashMap::new(), last_id: FileId::ROOT.0 }
    }

    /// A refusal is reported to the guard, and the guest gets only its code.
    pub(crate) async fn run(&mut self, op: FileOp) -> Result<Result<FileReply, FileError>, Halted> {
        match self.try_run(op).await {
            Ok(reply) => Ok(Ok(reply)),
            Err(fault) => Ok(Err(FileError(self.files.reporter().settle(fault)?))),
        }
    }

    async fn try_run(&mut self, op: FileOp) -> Result<FileReply, Fault> {
        let Self { files, handles, listings, last_id } = self;
        let mut new_id = || {
            *last_id += 1;
            FileId(*last_id)
        };
        let done = |()| FileReply::Done;
        Ok(match op {
            FileOp::Open(at, how) => {
                let handle = files.open(handles.target(&at)?, how).await?;
                FileReply::Opened(handles.insert(new_id(), handle))
            }
            FileOp::Close(FileId::ROOT) => FileReply::Done,
            FileOp::Close(id) => {
                handles.0.remove(&id);
                listings.remove(&id);
                FileReply::Done
            }
            FileOp::Read { file, offset, length } => read(handles.file(file)?, offset, length)?,
            FileOp::Write { file, offset, bytes } => {
                let file = handles.file(file)?;
                file.write(offset.unwrap_or_else(|| file.inode.size()), &bytes).map(done)?
            }
            FileOp::SetSize(file, size) => handles.file(file)?.set_size(size).map(done)?,
            FileOp::List(folder) => {
                let id = new_id();
                listings.insert(id, files.list(handles.folder(folder)?)?);
                FileReply::Listing(id)
            }
            FileOp::NextEntries(id) => {
                let listing = listings.get_mut(&id).ok_or(ErrorCode::BadDescriptor)?;
                FileReply::Entries(listing.take(ENTRIES_AT_ONCE).collect())
            }
            FileOp::CreateFolder(at) => files.create_folder(handles.entry(&at)?).map(done)?,
            FileOp::RemoveFolder(at) => files.remove_folder(handles.entry(&at)?).map(done)?,
            FileOp::RemoveFile(at) => files.remove_file(handles.entry(&at)?).map(done)?,
            FileOp::Rename(from, to) => {
                files.rename(handles.entry(&from)?, handles.entry(&to)?).await.map(done)?
            }
            FileOp::CreateLink(at) => {
                let path = handles.entry(&at)?.path()?;
                return Err(Attempt::Write(path).forbidden("plugins cannot create links"));
            }
            FileOp::ReadLink(at) => FileReply::Link(files.read_link(handles.entry(&at)?)?),
            FileOp::Status(id) => FileReply::Status(files.status(handles.get(id)?)),
            FileOp::StatusAt(at) => FileReply::Status(files.status_at(handles.target(&at)?).await?),
            FileOp::IsSame(a, b) => FileReply::IsSame(is_same(handles.get(a)?, handles.get(b)?)),
            FileOp::Identify(at) => {
                FileReply::Identity(identity(&files.identify(handles.target(&at)?)))
            }
            FileOp::Touch(id) => {
                let text = &format!("/{}", handles.get(id)?.path());
                files.touch(Target { base: &GuestPath::root(), text, follow: false }).map(done)?
            }
            FileOp::TouchAt(at) => files.touch(handles.target(&at)?).map(done)?,
        })
    }
}

impl Handles {
    fn insert(&mut self, id: FileId, handle: Handle) -> Opened {
        let opened = match &handle {
            Handle::Folder { path, .. } => Opened::folder(id, path),
            Handle::File(file) => {
                let OpenFile { readable, writable, ref path, .. } = **file;
                Opened { id, kind: Kind::File, readable, writable, identity: identity(path) }
            }
        };
        self.0.insert(id, handle);
        opened
    }

    fn get(&self, id: FileId) -> Result<&Handle, ErrorCode> {
        self.0.get(&id).ok_or(ErrorCode::BadDescriptor)
    }

    fn file(&self, id: FileId) -> Result<&OpenFile, ErrorCode> {
        match self.get(id)? {
            Handle::File(file) => Ok(file),
            Handle::Folder { .. } => Err(ErrorCode::IsDirectory),
        }
    }

    fn folder(&self, id: FileId) -> Result<&GuestPath, ErrorCode> {
        match self.get(id)? {
            Handle::Folder { path, .. } => Ok(path),
            Handle::File(_) => Err(ErrorCode::NotDirectory),
        }
    }

    fn target<'t>(&'t self, at: &'t At) -> Result<Target<'t>, ErrorCode> {
        Ok(Target { base: self.folder(at.folder)?, text: &at.path, follow: at.follow })
    }

    /// The entry itself, even if it is a link.
    fn entry<'t>(&'t self, at: &'t At) -> Result<Target<'t>, ErrorCode> {
        Ok(Target { follow: false, ..self.target(at)? })
    }
}

fn read(file: &OpenFile, offset: u64, length: u64) -> Result<FileReply, Fault> {
    let bytes = file.read(offset, length)?;
    // Saying so with the last bytes spares the guest a second call for each small file.
    let reached = offset.saturating_add(bytes.len() as u64);
    let ended = length > 0 && (bytes.is_empty() || reached >= file.inode.size());
    Ok(FileReply::Read { bytes, ended })
}

fn is_same(a: &Handle, b: &Handle) -> bool {
    match (a, b) {
        (Handle::File(a), Handle::File(b)) => Arc::ptr_eq(&a.inode, &b.inode),
        (Handle::Folder { path: a, .. }, Handle::Folder { path: b, .. }) => a == b,
        _ => false,
    }
}
