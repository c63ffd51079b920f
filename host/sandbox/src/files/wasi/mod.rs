//! `wasi:filesystem` in terms of [`Files`]. Nothing here decides anything.
//!
//! The traits are those that wasmtime-wasi generates, so resources carry its types in signatures.
//! Those are only tags: the table holds our own, and checks the real type on each use.

mod descriptor;
mod streams;

use wasmtime::component::{HasData, Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Descriptor, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
};
use wasmtime_wasi::p2::{FsError, FsResult, IoError};

use super::fault::Fault;
use super::overlay::{Files, Listing};
use super::volume::Kind;

/// What the bindings need from a store.
pub(crate) struct FilesView<'a> {
    /// The call's filesystem.
    pub files: &'a mut Files,
    /// The table shared with `wasi:io`.
    pub table: &'a mut ResourceTable,
}

struct HasFiles;

impl HasData for HasFiles {
    type Data<'a> = FilesView<'a>;
}

/// Links `wasi:filesystem/types` and `wasi:filesystem/preopens`.
pub(crate) fn add_to_linker<T: Send + 'static>(
    linker: &mut Linker<T>,
    get: fn(&mut T) -> FilesView<'_>,
) -> wasmtime::Result<()> {
    types::add_to_linker::<T, HasFiles>(linker, get)?;
    preopens::add_to_linker::<T, HasFiles>(linker, get)
}

impl preopens::Host for FilesView<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let Some(root) = self.files.root() else { return Ok(Vec::new()) };
        Ok(vec![(retag(&self.table.push(root)?), "/".to_owned())])
    }
}

impl types::Host for FilesView<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast().or_else(|other| Ok(self.files.reporter().settle(other.downcast()?)?))
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<IoError>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied())
    }
}

impl types::HostDirectoryEntryStream for FilesView<'_> {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let entry = self.table.get_mut::<Listing>(&retag(&stream))?.next();
        Ok(entry.map(|(name, kind)| DirectoryEntry { type_: kind.into(), name }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete::<Listing>(retag(&stream))?;
        Ok(())
    }
}

/// A fault travels as a trap as far as `convert_error_code`, which every error passes.
impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        Self::trap(fault)
    }
}

impl From<Kind> for DescriptorType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::File => Self::RegularFile,
            Kind::Folder => Self::Directory,
            Kind::Link => Self::SymbolicLink,
            Kind::Special => Self::Unknown,
        }
    }
}

fn retag<From: 'static, To: 'static>(resource: &Resource<From>) -> Resource<To> {
    Resource::new_own(resource.rep())
}
