//! The methods of `descriptor`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use paddock_policy::GuestPath;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, Datetime, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType,
    DirectoryEntryStream, ErrorCode, HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsResult};

use super::streams::FileStream;
use super::{FilesView, retag};
use crate::files::fault::Attempt;
use crate::files::inode::OpenFile;
use crate::files::overlay::{Handle, Opening, Status, Target};

type Fd = Resource<Descriptor>;

impl HostDescriptor for FilesView<'_> {
    async fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        open_flags: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let how = Opening {
            read: flags.contains(DescriptorFlags::READ),
            write: flags.contains(DescriptorFlags::WRITE),
            create: open_flags.contains(OpenFlags::CREATE),
            exclusive: open_flags.contains(OpenFlags::EXCLUSIVE),
            truncate: open_flags.contains(OpenFlags::TRUNCATE),
            folder: open_flags.contains(OpenFlags::DIRECTORY),
        };
        let target = target(self.table, &fd, &path, path_flags)?;
        let handle = self.files.open(target, how).await?;
        Ok(retag(&self.table.push(handle)?))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete::<Handle>(retag(&fd))?;
        Ok(())
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let file = file(self.table, &fd)?;
        let bytes = file.read(offset, length)?;
        // Saying so with the last bytes spares the guest a second call for each small file.
        let reached = offset.saturating_add(bytes.len() as u64);
        let ended = length > 0 && (bytes.is_empty() || reached >= file.inode.size());
        Ok((bytes, ended))
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        file(self.table, &fd)?.write(offset, &bytes)?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        Ok(file(self.table, &fd)?.set_size(size)?)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream = self.stream(&fd, Some(offset))?;
        stream.file.check_readable()?;
        Ok(self.table.push::<DynInputStream>(stream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.output(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.output(&fd, None)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = self.files.list(folder(self.table, &fd)?)?;
        Ok(retag(&self.table.push(listing)?))
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files.create_folder(entry(self.table, &fd, &path)?)?)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files.remove_folder(entry(self.table, &fd, &path)?)?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files.remove_file(entry(self.table, &fd, &path)?)?)
    }

    async fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (entry(self.table, &fd, &from)?, entry(self.table, &to_fd, &to)?);
        Ok(self.files.rename(from, to).await?)
    }

    async fn link_at(
        &mut self,
        _: Fd,
        _: PathFlags,
        _: String,
        fd: Fd,
        at: String,
    ) -> FsResult<()> {
        self.symlink_at(fd, String::new(), at).await
    }

    async fn symlink_at(&mut self, fd: Fd, _target: String, at: String) -> FsResult<()> {
        let path = entry(self.table, &fd, &at)?.path()?;
        Err(Attempt::Write(path).forbidden("plugins cannot create links").into())
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        Ok(self.files.read_link(entry(self.table, &fd, &path)?)?)
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        Ok(self.files.status(handle(self.table, &fd)?).into())
    }

    async fn stat_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let target = target(self.table, &fd, &path, flags)?;
        Ok(self.files.status_at(target).await?.into())
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(self.files.status(handle(self.table, &fd)?).kind.into())
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let flag = |flag, set| if set { flag } else { DescriptorFlags::empty() };
        Ok(match handle(self.table, &fd)? {
            Handle::File(file) => {
                flag(DescriptorFlags::READ, file.readable)
                    | flag(DescriptorFlags::WRITE, file.writable)
            }
            Handle::Folder { .. } => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        })
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        Ok(match (self.table.get(&retag(&a))?, self.table.get(&retag(&b))?) {
            (Handle::File(a), Handle::File(b)) => Arc::ptr_eq(&a.inode, &b.inode),
            (Handle::Folder { path: a, .. }, Handle::Folder { path: b, .. }) => a == b,
            _ => false,
        })
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(identity(handle(self.table, &fd)?.path()))
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(identity(&self.files.identify(target(self.table, &fd, &path, flags)?)))
    }

    async fn set_times(&mut self, fd: Fd, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        let text = &format!("/{}", handle(self.table, &fd)?.path());
        Ok(self.files.touch(Target { base: &GuestPath::root(), text, follow: false })?)
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        _accessed: NewTimestamp,
        _modified: NewTimestamp,
    ) -> FsResult<()> {
        Ok(self.files.touch(target(self.table, &fd, &path, flags)?)?)
    }

    async fn advise(&mut self, fd: Fd, _offset: u64, _length: u64, _: Advice) -> FsResult<()> {
        file(self.table, &fd).map(drop)
    }

    /// The commit syncs; until then there is nothing on disk to sync.
    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        handle(self.table, &fd).map(drop)
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }
}

impl FilesView<'_> {
    fn stream(&self, fd: &Fd, offset: Option<u64>) -> FsResult<Box<FileStream>> {
        let (file, reporter) = (file(self.table, fd)?.clone(), self.files.reporter().clone());
        Ok(Box::new(FileStream { file, reporter, offset }))
    }

    fn output(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.stream(fd, offset)?;
        stream.file.check_writable()?;
        Ok(self.table.push::<DynOutputStream>(stream)?)
    }
}

fn handle<'t>(table: &'t ResourceTable, fd: &Fd) -> FsResult<&'t Handle> {
    Ok(table.get(&retag(fd))?)
}

fn file<'t>(table: &'t ResourceTable, fd: &Fd) -> FsResult<&'t Arc<OpenFile>> {
    match handle(table, fd)? {
        Handle::File(file) => Ok(file),
        Handle::Folder { .. } => Err(ErrorCode::IsDirectory.into()),
    }
}

fn folder<'t>(table: &'t ResourceTable, fd: &Fd) -> FsResult<&'t GuestPath> {
    match handle(table, fd)? {
        Handle::Folder { path, .. } => Ok(path),
        Handle::File(_) => Err(ErrorCode::NotDirectory.into()),
    }
}

fn target<'t>(
    table: &'t ResourceTable,
    fd: &Fd,
    text: &'t str,
    flags: PathFlags,
) -> FsResult<Target<'t>> {
    Ok(Target { base: folder(table, fd)?, text, follow: flags.contains(PathFlags::SYMLINK_FOLLOW) })
}

/// The entry itself, even if it is a link.
fn entry<'t>(table: &'t ResourceTable, fd: &Fd, text: &'t str) -> FsResult<Target<'t>> {
    target(table, fd, text, PathFlags::empty())
}

/// Guests use this as an inode number. It tells them nothing about the host.
fn identity(path: &GuestPath) -> MetadataHashValue {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    MetadataHashValue { lower: hasher.finish(), upper: 0 }
}

impl From<Status> for DescriptorStat {
    fn from(status: Status) -> Self {
        let time = (status.modified)
            .map(|time| Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() });
        Self {
            type_: status.kind.into(),
            link_count: 1,
            size: status.size,
            data_access_timestamp: time,
            data_modification_timestamp: time,
            status_change_timestamp: time,
        }
    }
}
