//! Puts a commit's entries in place, and takes them back.
//!
//! Taking back reads from the disk how far each swap got, so it can itself be killed and repeated.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};

use super::plan::Source;
use super::record::{Built, FileIdentity, Record, RootedPath, Swap};
use super::slot::{Slot, open_folder};
use super::{Checkpoint, CommitError};
use crate::files::protection::SPARE_PREFIX;
use crate::files::volume::{Kind, Meta, Volume, split};

/// The folders of one commit.
pub(super) struct Disks<'a> {
    record: &'a Record,
    volumes: Vec<Volume>,
    checkpoint: Checkpoint<'a>,
}

/// The two spare names of a swap. After an exchange, the old entry lies at `new`.
struct Spares {
    new: Slot,
    old: Slot,
}

impl<'a> Disks<'a> {
    pub(super) fn new(record: &'a Record, checkpoint: Checkpoint<'a>) -> Self {
        let volumes = record.roots.iter().map(|root| Volume::new(root.into())).collect();
        Self { record, volumes, checkpoint }
    }

    pub(super) fn checkpoint(&mut self) -> io::Result<()> {
        (self.checkpoint)()
    }

    /// Builds every new entry under its spare name. This is where a full disk shows.
    pub(super) fn build(&mut self, sources: &[Option<Source>]) -> Result<Built, CommitError> {
        let mut built = Vec::new();
        for ((number, swap), source) in self.record.swaps.iter().enumerate().zip(sources) {
            let mark = source.as_ref().map(|source| self.build_one(number, swap, source));
            built.push(mark.transpose().map_err(|cause| failure(swap, cause))?);
        }
        Ok(built)
    }

    fn build_one(
        &mut self,
        number: usize,
        swap: &Swap,
        source: &Source,
    ) -> io::Result<FileIdentity> {
        self.checkpoint()?;
        let spare = self.spares(number, swap)?.ok_or(ErrorKind::NotFound)?.new;
        match source {
            Source::Folder { mode } => spare.create_folder(*mode)?,
            Source::Written { content, mode, owner } => {
                spare.create_file(content.bytes(), *mode, *owner)?.sync_all()?;
            }
            Source::Disk(spot, meta) => self.duplicate(spot, meta, &spare)?,
        }
        self.checkpoint()?;
        Ok(spare.mark()?.ok_or(ErrorKind::NotFound)?)
    }

    /// A second name moves a file of any size for free. To another device it must be copied.
    fn duplicate(&mut self, spot: &RootedPath, meta: &Meta, spare: &Slot) -> io::Result<()> {
        let from = self.slot(spot)?.ok_or(ErrorKind::NotFound)?;
        if from.folder.hard_link(&from.name, &spare.folder, &spare.name).is_ok() {
            return spare.require((*meta).into());
        }
        let (file, opened) = self.volume(spot.root)?.open(spot.path.as_str())?;
        if FileIdentity::from(opened) != FileIdentity::from(*meta) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let copy = spare.create_file(&file, Some(meta.mode), Some(meta.owner))?;
        copy.set_modified(file.metadata()?.modified()?)?;
        copy.sync_all()
    }

    pub(super) fn swap_in(&mut self, built: &Built) -> Result<(), CommitError> {
        for ((number, swap), new) in self.record.swaps.iter().enumerate().zip(built) {
            self.swap_one_in(number, swap, *new).map_err(|cause| failure(swap, cause))?;
            self.after(swap, *new);
        }
        self.sync().map_err(CommitError::at("."))
    }

    fn swap_one_in(
        &mut self,
        number: usize,
        swap: &Swap,
        new: Option<FileIdentity>,
    ) -> io::Result<()> {
        self.checkpoint()?;
        let spares = self.spares(number, swap)?.ok_or(ErrorKind::NotFound)?;
        let place = self.slot(&swap.spot)?.ok_or(ErrorKind::NotFound)?;
        if let Some(old) = swap.old {
            // Checked again once it is out of everyone's reach, so that no edit can slip in between.
            place.require(old)?;
            if new.is_some() && spares.new.exchange(&place)? {
                return spares.new.require(old);
            }
            place.move_to(&spares.old)?;
            spares.old.require(old)?;
            self.checkpoint()?;
        }
        if new.is_some() { spares.new.move_to(&place) } else { Ok(()) }
    }

    pub(super) fn swap_back(&mut self, built: &Built) -> io::Result<()> {
        for ((number, swap), new) in self.record.swaps.iter().enumerate().zip(built).rev() {
            self.checkpoint()?;
            self.swap_one_back(number, swap, *new)?;
            self.after(swap, *new);
        }
        self.sync()
    }

    fn swap_one_back(
        &mut self,
        number: usize,
        swap: &Swap,
        new: Option<FileIdentity>,
    ) -> io::Result<()> {
        let Some(spares) = self.spares(number, swap)? else { return Ok(()) };
        let at_new = spares.new.mark()?;
        let waiting = at_new.is_some() && at_new.map(|m| m.inode) == new.map(|m| m.inode);
        let placed = new.filter(|_| !waiting);
        let old = match spares.old.mark()? {
            Some(mark) => Some((spares.old, mark)),
            None => at_new.filter(|_| !waiting).map(|mark| (spares.new, mark)),
        };
        let place = self.slot(&swap.spot)?;
        match (placed, place, old) {
            (Some(new), Some(place), old) if place.holds(new)? => match old {
                Some((old, _)) => old.replace(&place),
                None if swap.old.is_none() => place.remove(),
                None => Ok(()),
            },
            // Someone has since edited or removed the new entry, and that stands.
            (Some(_), ..) | (_, _, None) => Ok(()),
            (None, Some(place), Some((old, _))) if place.mark()?.is_none() => old.move_to(&place),
            (None, _, Some((old, mark))) if mark.kind == Kind::Folder && old.holds(mark)? => Ok(()),
            (None, _, Some((old, _))) => {
                let name = swap.shown.file_name().unwrap_or_default();
                let name = &name[..name.floor_char_boundary(200)];
                let name = format!("{name}.recovered-{:08x}-{number}", self.record.nonce);
                old.move_to(&Slot { folder: old.folder.clone(), name })
            }
        }
    }

    /// Removes whatever lies under a spare name.
    pub(super) fn sweep(&mut self) -> io::Result<()> {
        for (number, swap) in self.record.swaps.iter().enumerate() {
            self.checkpoint()?;
            if let Some(spares) = self.spares(number, swap)? {
                spares.new.remove()?;
                spares.old.remove()?;
            }
        }
        Ok(())
    }

    /// Syncs each folder that gained or lost a name, once.
    fn sync(&mut self) -> io::Result<()> {
        let folders = self.record.swaps.iter().flat_map(|Swap { spot, spares_folder, .. }| {
            [(spot.root, spares_folder.as_str()), (spot.root, split(spot.path.as_str()).0)]
        });
        for (root, path) in folders.collect::<BTreeSet<_>>() {
            if let Some(slot) = self.slot_in(root, path, ".".to_owned())? {
                open_folder(&slot.folder, &slot.name)?.sync_all()?;
            }
        }
        Ok(())
    }

    fn after(&mut self, swap: &Swap, new: Option<FileIdentity>) {
        if swap.old.or(new).is_some_and(|mark| mark.kind == Kind::Folder) {
            self.volumes.iter_mut().for_each(Volume::forget_folders);
        }
    }

    fn spares(&mut self, number: usize, swap: &Swap) -> io::Result<Option<Spares>> {
        let stem = format!("{SPARE_PREFIX}{:08x}-{number}", self.record.nonce);
        let mut slot = |end| {
            self.slot_in(swap.spot.root, swap.spares_folder.as_str(), format!("{stem}.{end}"))
        };
        Ok(slot("new")?.zip(slot("old")?).map(|(new, old)| Spares { new, old }))
    }

    fn slot(&mut self, spot: &RootedPath) -> io::Result<Option<Slot>> {
        let (folder, name) = split(spot.path.as_str());
        self.slot_in(spot.root, folder, name.to_owned())
    }

    /// `None` if `folder` is no longer a folder. A missing root is an error: it may be unplugged.
    fn slot_in(&mut self, root: usize, folder: &str, name: String) -> io::Result<Option<Slot>> {
        let volume = self.volume(root)?;
        if let Err(error) = volume.folder("") {
            let message = format!("{}: {error}", volume.root().display());
            return Err(io::Error::new(error.kind(), message));
        }
        let exists = volume.knows_folder(folder)
            || volume.stat(folder)?.is_some_and(|meta| meta.kind == Kind::Folder);
        exists.then(|| Ok(Slot { folder: volume.folder(folder)?, name })).transpose()
    }

    fn volume(&mut self, root: usize) -> io::Result<&mut Volume> {
        Ok(self.volumes.get_mut(root).ok_or(ErrorKind::InvalidData)?)
    }
}

/// The plan found every name as it should be, so one that is now taken or missing is a conflict.
fn failure(swap: &Swap, cause: io::Error) -> CommitError {
    match cause.kind() {
        ErrorKind::AlreadyExists | ErrorKind::NotFound => {
            CommitError::Conflict { path: swap.shown.clone() }
        }
        _ => CommitError::at(swap.shown.as_str())(cause),
    }
}
