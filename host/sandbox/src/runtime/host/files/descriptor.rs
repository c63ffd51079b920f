//! The methods of `descriptor`.

use std::sync::Arc;

use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, Datetime, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType,
    DirectoryEntryStream, ErrorCode, HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::streams::FileStream;
use super::{Listing, Open, misfit, retag};
use crate::files::{At, FileId, FileKind, FileOp, FileReply, Opened, Opening, Status};
use crate::runtime::host::Host;

type Fd = Resource<Descriptor>;

impl HostDescriptor for Host {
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
        match self.file_op(FileOp::Open(self.at(&fd, path, path_flags)?, how)).await? {
            FileReply::Opened(about) => self.push_descriptor(about).map_err(FsError::trap),
            _ => Err(misfit()),
        }
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete::<Open>(retag(&fd))?;
        Ok(())
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        match self.file_op(FileOp::Read { file: self.id(&fd)?, offset, length }).await? {
            FileReply::Read { bytes, ended } => Ok((bytes, ended)),
            _ => Err(misfit()),
        }
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        let length = bytes.len() as u64;
        self.file_op(FileOp::Write { file: self.id(&fd)?, offset: Some(offset), bytes }).await?;
        Ok(length)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.file_op(FileOp::SetSize(self.id(&fd)?, size)).await.map(drop)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream = self.stream(&fd, Some(offset), |file| file.readable)?;
        Ok(self.table.push::<DynInputStream>(stream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.output(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.output(&fd, None)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let reply = self.file_op(FileOp::List(self.id(&fd)?)).await?;
        let FileReply::Listing(id) = reply else { return Err(misfit()) };
        let listing = Listing { handle: self.handle(id), fetched: Vec::new().into_iter() };
        Ok(retag(&self.table.push(listing)?))
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.file_op(FileOp::CreateFolder(self.entry(&fd, path)?)).await.map(drop)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.file_op(FileOp::RemoveFolder(self.entry(&fd, path)?)).await.map(drop)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.file_op(FileOp::RemoveFile(self.entry(&fd, path)?)).await.map(drop)
    }

    async fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (self.entry(&fd, from)?, self.entry(&to_fd, to)?);
        self.file_op(FileOp::Rename(from, to)).await.map(drop)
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
        self.file_op(FileOp::CreateLink(self.entry(&fd, at)?)).await.map(drop)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        match self.file_op(FileOp::ReadLink(self.entry(&fd, path)?)).await? {
            FileReply::Link(target) => Ok(target),
            _ => Err(misfit()),
        }
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        stat(self.file_op(FileOp::Status(self.id(&fd)?)).await?)
    }

    async fn stat_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        stat(self.file_op(FileOp::StatusAt(self.at(&fd, path, flags)?)).await?)
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(self.open(&fd)?.about.kind.into())
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let Opened { kind, readable, writable, .. } = self.open(&fd)?.about;
        let flag = |flag, set| if set { flag } else { DescriptorFlags::empty() };
        Ok(flag(DescriptorFlags::READ, readable)
            | flag(DescriptorFlags::WRITE, writable)
            | flag(DescriptorFlags::MUTATE_DIRECTORY, kind == FileKind::Folder))
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        let reply = self.file_op(FileOp::IsSame(self.id(&a)?, self.id(&b)?)).await?;
        Ok(matches!(reply, FileReply::IsSame(true)))
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(MetadataHashValue { lower: self.open(&fd)?.about.identity, upper: 0 })
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        match self.file_op(FileOp::Identify(self.at(&fd, path, flags)?)).await? {
            FileReply::Identity(lower) => Ok(MetadataHashValue { lower, upper: 0 }),
            _ => Err(misfit()),
        }
    }

    async fn set_times(&mut self, fd: Fd, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        self.file_op(FileOp::Touch(self.id(&fd)?)).await.map(drop)
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        _accessed: NewTimestamp,
        _modified: NewTimestamp,
    ) -> FsResult<()> {
        self.file_op(FileOp::TouchAt(self.at(&fd, path, flags)?)).await.map(drop)
    }

    async fn advise(&mut self, fd: Fd, _offset: u64, _length: u64, _: Advice) -> FsResult<()> {
        self.file(&fd).map(drop)
    }

    /// The commit syncs; until then there is nothing on disk to sync.
    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        self.open(&fd).map(drop)
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }
}

impl Host {
    fn open(&self, fd: &Fd) -> FsResult<&Open> {
        Ok(self.table.get(&retag(fd))?)
    }

    fn file(&self, fd: &Fd) -> FsResult<&Open> {
        let open = self.open(fd)?;
        if open.about.kind == FileKind::Folder {
            Err(ErrorCode::IsDirectory.into())
        } else {
            Ok(open)
        }
    }

    fn id(&self, fd: &Fd) -> FsResult<FileId> {
        Ok(self.open(fd)?.about.id)
    }

    fn at(&self, fd: &Fd, path: String, flags: PathFlags) -> FsResult<At> {
        Ok(At { folder: self.id(fd)?, path, follow: flags.contains(PathFlags::SYMLINK_FOLLOW) })
    }

    /// The entry itself, even if it is a link.
    fn entry(&self, fd: &Fd, path: String) -> FsResult<At> {
        self.at(fd, path, PathFlags::empty())
    }

    /// The broker checks each read and write. `allows` only lets the guest know sooner.
    fn stream(
        &self,
        fd: &Fd,
        offset: Option<u64>,
        allows: fn(&Opened) -> bool,
    ) -> FsResult<Box<FileStream>> {
        let Open { about, handle } = self.file(fd)?;
        if !allows(about) {
            return Err(ErrorCode::BadDescriptor.into());
        }
        Ok(Box::new(FileStream { handle: Arc::clone(handle), offset }))
    }

    fn output(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.stream(fd, offset, |file| file.writable)?;
        Ok(self.table.push::<DynOutputStream>(stream)?)
    }
}

fn stat(reply: FileReply) -> FsResult<DescriptorStat> {
    let FileReply::Status(Status { kind, size, modified }) = reply else { return Err(misfit()) };
    let time =
        modified.map(|time| Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() });
    Ok(DescriptorStat {
        type_: kind.into(),
        link_count: 1,
        size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    })
}
