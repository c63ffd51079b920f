//! Opening and inspecting files and folders.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Files;
use super::judge::NOT_PLAIN;
use super::resolve::{Found, Intent, Place, SEALED, Target};
use crate::files::fault::{Attempt, Fault};
use crate::files::inode::{Inode, OpenFile};
use crate::files::lower::LowerFile;
use crate::files::quota::{Exceeded, Lease};
use crate::files::stage::Staged;
use crate::files::tree::Zone;
use crate::files::volume::{Kind, Meta};

/// What a descriptor stands for.
pub(in crate::files) enum Handle {
    File(Arc<OpenFile>),
    /// The preopen does not count as an open file.
    Folder {
        path: GuestPath,
        _handle: Option<Lease>,
    },
}

impl Handle {
    pub(in crate::files) fn path(&self) -> &GuestPath {
        match self {
            Self::File(file) => &file.path,
            Self::Folder { path, .. } => path,
        }
    }
}

/// How to open a path, as in `open(2)`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
    pub(crate) folder: bool,
}

/// What a guest may learn about an entry. A folder's size and time would betray its hidden entries.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Status {
    pub(crate) kind: Kind,
    pub(crate) size: u64,
    /// Since 1970.
    pub(crate) modified: Option<Duration>,
}

impl Status {
    fn bare(kind: Kind) -> Self {
        Self { kind, size: 0, modified: None }
    }

    fn on_disk(meta: &Meta) -> Self {
        let (seconds, nanoseconds) = meta.modified;
        let modified = u64::try_from(seconds).ok().zip(u32::try_from(nanoseconds).ok());
        let modified = modified.map(|(seconds, nanoseconds)| Duration::new(seconds, nanoseconds));
        Self { kind: Kind::File, size: meta.size, modified }
    }
}

impl Files {
    pub(in crate::files) async fn open(
        &mut self,
        target: Target<'_>,
        how: Opening,
    ) -> Result<Handle, Fault> {
        let changes = how.write || how.truncate;
        let intent: Intent = if changes || how.create { Attempt::Write } else { Attempt::Read };
        let only_new = how.create && how.exclusive;
        let place =
            self.resolve(Target { follow: target.follow && !only_new, ..target }, intent)?;
        let lease = self.quota.handles.lease(1).map_err(|e| e.by(intent(place.path.clone())))?;
        let code = match &place.found {
            _ if how.folder && (how.create || how.truncate) => ErrorCode::Invalid,
            Found::Nothing if !how.create => ErrorCode::NoEntry,
            Found::Nothing if target.wants_folder() => ErrorCode::IsDirectory,
            Found::Nothing => return self.open_file(place, how, lease).await,
            _ if only_new => ErrorCode::Exist,
            Found::Folder { .. } if changes || how.create => ErrorCode::IsDirectory,
            Found::Folder { .. } => {
                return Ok(Handle::Folder { path: place.path, _handle: Some(lease) });
            }
            _ if how.folder => ErrorCode::NotDirectory,
            Found::Disk(Meta { kind: Kind::Link, .. }) => ErrorCode::Loop,
            Found::Disk(Meta { kind: Kind::Special, .. }) => {
                return Err(intent(place.path).forbidden(NOT_PLAIN));
            }
            Found::File(_) | Found::Disk(_) => return self.open_file(place, how, lease).await,
        };
        Err(code.into())
    }

    async fn open_file(
        &mut self,
        place: Place,
        how: Opening,
        lease: Lease,
    ) -> Result<Handle, Fault> {
        let stages = how.write || how.truncate || matches!(place.found, Found::Nothing);
        if stages {
            place.names().try_for_each(|name| self.judge_write(name))?;
            if let Found::Disk(_) = place.found {
                self.lower.check_writable(&place.path)?;
            }
        }
        if !how.truncate {
            self.judge_read(&place).await?;
        }
        let Place { path, found, .. } = place;
        let (inode, disk) = self.content(&path, found, !how.truncate)?;
        if stages {
            let over = |exceeded: Exceeded| exceeded.by(Attempt::Write(path.clone()));
            self.quota.files.spend(self.cost_of_touching([&path])).map_err(over)?;
            if how.truncate {
                inode.clear(&self.quota).map_err(over)?;
            }
            self.stage.set(&path, Staged::File(Arc::clone(&inode)));
        } else {
            self.open.retain(|_, inode| inode.strong_count() > 0);
            self.open.insert(path.clone(), Arc::downgrade(&inode));
        }
        Ok(Handle::File(Arc::new(OpenFile {
            path,
            inode,
            disk,
            readable: how.read || !how.write,
            writable: how.write,
            quota: Arc::clone(&self.quota),
            _handle: lease,
        })))
    }

    /// The inode for what was found and, if its bytes are `needed` from disk, the file there.
    fn content(
        &mut self,
        path: &GuestPath,
        found: Found,
        needed: bool,
    ) -> Result<(Arc<Inode>, Option<LowerFile>), Fault> {
        Ok(match found {
            Found::Disk(_) if needed => {
                let (file, meta) = self.open_on_disk(path)?;
                (self.inode_on_disk(path, meta), Some(file))
            }
            Found::Disk(meta) => (self.inode_on_disk(path, meta), None),
            Found::File(inode) => {
                let origin = inode.unwritten().filter(|_| needed);
                let disk = origin.map(|origin| self.open_on_disk(&origin.path)).transpose()?;
                (inode, disk.map(|(file, _)| file))
            }
            Found::Nothing | Found::Folder { .. } => (Inode::empty(), None),
        })
    }

    /// The name may stand for another file by now, so the open file is checked again.
    fn open_on_disk(&mut self, path: &GuestPath) -> Result<(LowerFile, Meta), Fault> {
        let (file, meta) = self.lower.open(path)?;
        if self.protection.seals_file(path, &meta) {
            return Err(Attempt::Read(path.clone()).forbidden(SEALED));
        }
        if !self.read_only && self.tree.zone(path) == Zone::Shared && self.guard.may_write(path) {
            self.bases.keep(path, &file, meta.size);
        }
        Ok((file, meta))
    }

    /// One file of the quota if any of `paths` is not yet staged.
    pub(super) fn cost_of_touching<const N: usize>(&self, paths: [&GuestPath; N]) -> u64 {
        paths.iter().any(|path| self.stage.get(path).is_none()).into()
    }

    pub(in crate::files) async fn status_at(
        &mut self,
        target: Target<'_>,
    ) -> Result<Status, Fault> {
        let place = self.resolve(target, Attempt::Read)?;
        self.judge_read(&place).await?;
        match place.found {
            Found::Nothing => Err(ErrorCode::NoEntry.into()),
            Found::Folder { .. } => Ok(Status::bare(Kind::Folder)),
            Found::File(inode) => Ok(self.status_of_file(&inode)),
            Found::Disk(meta) if meta.kind == Kind::File => Ok(Status::on_disk(&meta)),
            Found::Disk(meta) => Ok(Status::bare(meta.kind)),
        }
    }

    pub(in crate::files) fn status(&self, handle: &Handle) -> Status {
        match handle {
            Handle::File(file) => self.status_of_file(&file.inode),
            Handle::Folder { .. } => Status::bare(Kind::Folder),
        }
    }

    fn status_of_file(&self, inode: &Inode) -> Status {
        let modified = self.started.duration_since(SystemTime::UNIX_EPOCH).ok();
        let written = || Status { kind: Kind::File, size: inode.size(), modified };
        inode.unwritten().map_or_else(written, |origin| Status::on_disk(&origin.meta))
    }

    /// The path that identifies `target`. C libraries ask for that of each entry that they list
    /// and give up on an error, so this neither fails nor counts as a read.
    pub(in crate::files) fn identify(&mut self, target: Target<'_>) -> GuestPath {
        // No link lies on the way to an open folder, so the path of an entry needs no look at it.
        if !target.follow && !target.text.contains('/') {
            return target.base.join(target.text).unwrap_or_default();
        }
        let resolved = self.resolve(target, Attempt::Read).map(|place| place.path);
        resolved.or_else(|_| target.base.join(target.text)).unwrap_or_default()
    }

    /// Where a link leads, from its own folder. Its own text could give host paths away.
    pub(in crate::files) fn read_link(&mut self, target: Target<'_>) -> Result<String, Fault> {
        let link = self.resolve(target, Attempt::Read)?;
        match link.found {
            Found::Disk(Meta { kind: Kind::Link, .. }) => {}
            Found::Nothing => return Err(ErrorCode::NoEntry.into()),
            _ => return Err(ErrorCode::Invalid.into()),
        }
        let end = self.resolve(Target { follow: true, ..target }, Attempt::Read)?.path;
        let folder = link.path.parent().unwrap_or_default();
        Ok(match end.below(&folder) {
            Some("") => ".".to_owned(),
            Some(rest) => rest.to_owned(),
            None => "../".repeat(folder.segments().count()) + end.as_str(),
        })
    }

    /// Checks that the guest could change `target`. Times are no part of a diff, so none is set.
    pub(in crate::files) fn touch(&mut self, target: Target<'_>) -> Result<(), Fault> {
        let place = self.resolve(target, Attempt::Write)?;
        if let Found::Nothing = place.found {
            return Err(ErrorCode::NoEntry.into());
        }
        place.names().try_for_each(|name| self.judge_write(name))
    }
}
