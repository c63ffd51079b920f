//! A file apart from its name: on disk until it is first written, in memory from then on.

use std::sync::Arc;

use paddock_policy::GuestPath;
use parking_lot::{Mutex, MutexGuard};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::fault::{Attempt, Fault};
use super::lower::LowerFile;
use super::quota::{Exceeded, Lease, Quota};
use super::volume::Meta;

/// The most bytes that one read returns.
const MAX_READ: u64 = 1 << 20;

/// Shared by the stage and by every handle, so that each sees what the others write.
pub(super) struct Inode {
    /// Where it lies on disk, unless the guest made it.
    pub(super) origin: Option<Origin>,
    body: Mutex<Body>,
}

pub(super) struct Origin {
    pub(super) path: GuestPath,
    pub(super) meta: Meta,
}

struct Body {
    /// `None` while the content is the origin's.
    bytes: Option<Vec<u8>>,
    /// Whether the origin's content has been charged as kept for undo.
    kept: bool,
}

impl Inode {
    pub(super) fn empty() -> Arc<Self> {
        let body = Body { bytes: Some(Vec::new()), kept: false };
        Arc::new(Self { origin: None, body: Mutex::new(body) })
    }

    pub(super) fn on_disk(origin: Origin) -> Arc<Self> {
        let body = Body { bytes: None, kept: false };
        Arc::new(Self { origin: Some(origin), body: Mutex::new(body) })
    }

    /// The origin, for as long as the content is still its own.
    pub(super) fn unwritten(&self) -> Option<&Origin> {
        self.origin.as_ref().filter(|_| self.body().bytes.is_none())
    }

    pub(super) fn size(&self) -> u64 {
        self.body().bytes.as_ref().map_or(self.old_size(), |bytes| bytes.len() as u64)
    }

    /// Charges for the old content, which is about to be replaced or deleted.
    pub(super) fn keep_old(&self, quota: &Quota) -> Result<(), Exceeded> {
        let mut body = self.body();
        if !body.kept {
            quota.kept.spend(self.old_size())?;
            body.kept = true;
        }
        Ok(())
    }

    /// Empties the file without reading it.
    pub(super) fn clear(&self, quota: &Quota) -> Result<(), Exceeded> {
        self.keep_old(quota)?;
        self.body().bytes = Some(Vec::new());
        Ok(())
    }

    /// A copy of what the guest wrote, unless the content is still the origin's.
    #[cfg(target_os = "linux")]
    pub(super) fn written(&self) -> Option<Vec<u8>> {
        self.body().bytes.clone()
    }

    /// Moves out what the guest wrote, once its call is over.
    pub(super) fn take_written(&self) -> Vec<u8> {
        self.body().bytes.take().unwrap_or_default()
    }

    fn old_size(&self) -> u64 {
        self.origin.as_ref().map_or(0, |origin| origin.meta.size)
    }

    fn body(&self) -> MutexGuard<'_, Body> {
        self.body.lock()
    }
}

/// An open file, which lives as long as its descriptor or any of its streams.
pub(super) struct OpenFile {
    /// The path that it was opened at.
    pub(super) path: GuestPath,
    pub(super) inode: Arc<Inode>,
    /// The origin, read-only. Present only if the guard let the guest read it.
    pub(super) disk: Option<LowerFile>,
    pub(super) readable: bool,
    pub(super) writable: bool,
    pub(super) quota: Arc<Quota>,
    pub(super) _handle: Lease,
}

impl OpenFile {
    /// Reads up to `length` bytes. None at all means the end of the file, or a `length` of zero.
    pub(super) fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>, Fault> {
        self.check_readable()?;
        let length = length.min(MAX_READ).min(self.inode.size().saturating_sub(offset));
        if length == 0 {
            return Ok(Vec::new());
        }
        if let Some(bytes) = &self.inode.body().bytes {
            let range = index(offset)?..index(offset + length)?;
            return Ok(bytes.get(range).unwrap_or_default().to_vec());
        }
        let mut buffer = vec![0; index(length)?];
        let read = self.disk()?.read_at(&mut buffer, offset)?;
        buffer.truncate(read);
        Ok(buffer)
    }

    /// Writes all of `data`, or nothing. A gap before `offset` is charged as if it were written.
    pub(super) fn write(&self, offset: u64, data: &[u8]) -> Result<(), Fault> {
        self.check_writable()?;
        if data.is_empty() {
            return Ok(());
        }
        let size = self.inode.size();
        let end = offset.saturating_add(data.len() as u64);
        let mut body = self.edit(size.max(end), end - offset.min(size))?;
        let range = index(offset)?..index(end)?;
        let target = body.bytes.as_mut().and_then(|bytes| bytes.get_mut(range));
        target.ok_or(ErrorCode::Io)?.copy_from_slice(data);
        Ok(())
    }

    pub(super) fn set_size(&self, size: u64) -> Result<(), Fault> {
        self.check_writable()?;
        self.edit(size, size.saturating_sub(self.inode.size())).map(drop)
    }

    fn check_readable(&self) -> Result<(), Fault> {
        if self.readable { Ok(()) } else { Err(ErrorCode::BadDescriptor.into()) }
    }

    fn check_writable(&self) -> Result<(), Fault> {
        if self.writable { Ok(()) } else { Err(ErrorCode::BadDescriptor.into()) }
    }

    /// Pays `cost` and for any copy from disk, and gives the content in memory at `size` bytes.
    fn edit(&self, size: u64, cost: u64) -> Result<MutexGuard<'_, Body>, Fault> {
        let over = |exceeded: Exceeded| exceeded.by(Attempt::Write(self.path.clone()));
        let copied = self.inode.unwritten().map(|origin| origin.meta.size.min(size));
        self.quota.written.spend(cost.saturating_add(copied.unwrap_or(0))).map_err(over)?;
        self.inode.keep_old(&self.quota).map_err(over)?;
        let mut body = self.inode.body();
        if let Some(copied) = copied {
            let mut bytes = vec![0; index(copied)?];
            self.disk()?.read_exact_at(&mut bytes, 0)?;
            body.bytes = Some(bytes);
        }
        body.bytes.get_or_insert_default().resize(index(size)?, 0);
        Ok(body)
    }

    fn disk(&self) -> Result<&LowerFile, ErrorCode> {
        self.disk.as_ref().ok_or(ErrorCode::BadDescriptor)
    }
}

fn index(offset: u64) -> Result<usize, ErrorCode> {
    usize::try_from(offset).map_err(|_| ErrorCode::FileTooLarge)
}
