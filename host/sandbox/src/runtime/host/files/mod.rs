//! `wasi:filesystem` as [`FileOp`]s. Nothing here decides anything.
//!
//! The traits are those that wasmtime-wasi generates, so resources carry its types in signatures.
//! Those are only tags: the table holds our own, and checks the real type on each use.

mod descriptor;
mod streams;

use std::sync::Arc;
use std::vec;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Descriptor, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
};
use wasmtime_wasi::p2::{FsError, FsResult, IoError};

use super::Host;
use crate::files::{FileError, FileId, FileKind, FileOp, FileReply, Opened};
use crate::runtime::Failure;
use crate::runtime::message::{Broker, Reply, Request};

/// Links `wasi:filesystem/types` and `wasi:filesystem/preopens`.
pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)?;
    preopens::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)
}

/// Keeps something open at the broker.
struct Handle {
    id: FileId,
    broker: Arc<dyn Broker>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.broker.tell(Request::File(FileOp::Close(self.id)));
    }
}

/// What a descriptor stands for. Its streams share the handle.
struct Open {
    about: Opened,
    handle: Arc<Handle>,
}

struct Listing {
    handle: Handle,
    fetched: vec::IntoIter<(String, FileKind)>,
}

impl Host {
    async fn file_op(&mut self, op: FileOp) -> FsResult<FileReply> {
        file_reply(self.broker.ask(Request::File(op)).await)
    }

    fn handle(&self, id: FileId) -> Handle {
        Handle { id, broker: Arc::clone(&self.broker) }
    }

    fn push_descriptor(&mut self, about: Opened) -> wasmtime::Result<Resource<Descriptor>> {
        let open = Open { about, handle: Arc::new(self.handle(about.id)) };
        Ok(retag(&self.table.push(open)?))
    }
}

fn file_reply(reply: Result<Reply, Failure>) -> FsResult<FileReply> {
    match reply.map_err(FsError::trap)? {
        Reply::File(reply) => reply.map_err(|FileError(code)| code.into()),
        _ => Err(misfit()),
    }
}

fn misfit() -> FsError {
    FsError::trap(Reply::misfit())
}

impl preopens::Host for Host {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        if !self.has_files {
            return Ok(Vec::new());
        }
        Ok(vec![(self.push_descriptor(Opened::root())?, "/".to_owned())])
    }
}

impl types::Host for Host {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<IoError>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied())
    }
}

impl types::HostDirectoryEntryStream for Host {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let Listing { handle, fetched } = self.table.get_mut(&retag(&stream))?;
        if fetched.as_slice().is_empty() {
            let reply = self.broker.ask(Request::File(FileOp::NextEntries(handle.id))).await;
            let FileReply::Entries(entries) = file_reply(reply)? else { return Err(misfit()) };
            *fetched = entries.into_iter();
        }
        Ok(fetched.next().map(|(name, kind)| DirectoryEntry { type_: kind.into(), name }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete::<Listing>(retag(&stream))?;
        Ok(())
    }
}

impl From<FileKind> for DescriptorType {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::File => Self::RegularFile,
            FileKind::Folder => Self::Directory,
            FileKind::Link => Self::SymbolicLink,
            FileKind::Special => Self::Unknown,
        }
    }
}

fn retag<From: 'static, To: 'static>(resource: &Resource<From>) -> Resource<To> {
    Resource::new_own(resource.rep())
}
