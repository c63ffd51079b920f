//! Listing folders.

use std::collections::{BTreeMap, HashSet};
use std::io;

use paddock_policy::{GuestPath, Visibility};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Files;
use super::resolve::Found;
use crate::Entry;
use crate::files::fault::{Attempt, Fault};
use crate::files::quota::{Exceeded, Lease};
use crate::files::stage::Staged;
use crate::files::tree::Zone;
use crate::files::volume::Kind;

/// What an entry costs in memory besides its path, in bytes.
const ENTRY_OVERHEAD: u64 = 64;

/// The visible entries of a folder, in the order of their names.
pub(in crate::files) struct Listing {
    pub(super) entries: BTreeMap<GuestPath, Kind>,
    /// Whether the folder holds more than the guest may know.
    pub(super) partial: bool,
    memory: Lease,
    _handle: Option<Lease>,
}

impl Iterator for Listing {
    type Item = (String, Kind);

    fn next(&mut self) -> Option<Self::Item> {
        let (path, kind) = self.entries.pop_first()?;
        Some((path.file_name().unwrap_or_default().to_owned(), kind))
    }
}

impl Files {
    pub(in crate::files) fn list(&mut self, folder: &GuestPath) -> Result<Listing, Fault> {
        let over = |exceeded: Exceeded| exceeded.by(Attempt::Read(folder.clone()));
        let handle = self.quota.handles.lease(1).map_err(over)?;
        if self.visibility_of(folder) == Visibility::Hidden {
            return Err(Attempt::Read(folder.clone()).ungranted());
        }
        let Found::Folder { .. } = self.look_up(folder, Attempt::Read)? else {
            return Err(ErrorCode::NoEntry.into());
        };
        let mut listing = self.visible_entries(folder)?;
        if self.tree.zone(folder) == Zone::Shared {
            let entries = (listing.entries.iter())
                .map(|(path, kind)| Entry { path: path.clone(), folder: *kind == Kind::Folder });
            let shown = self.guard.list(folder, entries.collect());
            let shown: HashSet<_> = shown.into_iter().map(|entry| entry.path).collect();
            listing.entries.retain(|path, _| shown.contains(path));
        }
        Ok(Listing { _handle: Some(handle), ..listing })
    }

    pub(super) fn visible_entries(&mut self, folder: &GuestPath) -> Result<Listing, Fault> {
        let memory = self.quota.listed.lease(0).map_err(|e| e.by(Attempt::Read(folder.clone())))?;
        let mut listing =
            Listing { entries: BTreeMap::new(), partial: false, memory, _handle: None };
        for entry in self.entries_on_disk(folder)?.into_iter().flatten() {
            let (name, kind) = entry?;
            match name.to_str().and_then(|name| folder.join(name).ok()) {
                Some(path) if self.is_covered(&path, folder) => {}
                Some(path) => self.admit(&mut listing, path, kind)?,
                None => listing.partial = true,
            }
        }
        for (name, staged) in self.stage.entries(folder) {
            let kind = match staged {
                Staged::Gone => continue,
                Staged::File(_) => Kind::File,
                Staged::Folder { .. } => Kind::Folder,
            };
            self.admit(&mut listing, folder.join(name).map_err(|_| ErrorCode::NameTooLong)?, kind)?;
        }
        for area in self.tree.areas().iter().filter(|_| folder.is_root()) {
            if !area.at.is_root() && self.tree.zone(&area.at) == Zone::Shared {
                self.admit(&mut listing, area.at.clone(), Kind::Folder)?;
            }
        }
        Ok(listing)
    }

    pub(super) fn entries_on_disk(
        &mut self,
        folder: &GuestPath,
    ) -> io::Result<Option<impl Iterator<Item = io::Result<(std::ffi::OsString, Kind)>> + use<>>>
    {
        let on_disk = self.lower.stat(folder)?.is_some_and(|meta| meta.kind == Kind::Folder);
        on_disk.then(|| self.lower.list(folder)).transpose()
    }

    /// Whether the stage, a mount, `/tmp` or `/.state` takes the place of an entry on disk.
    fn is_covered(&self, path: &GuestPath, folder: &GuestPath) -> bool {
        self.stage.get(path).is_some()
            || (folder.is_root()
                && (self.tree.is_anchor(path) || self.tree.zone(path) != Zone::Shared))
    }

    fn admit(&self, listing: &mut Listing, path: GuestPath, kind: Kind) -> Result<(), Fault> {
        match (self.visibility_of(&path), kind) {
            (Visibility::Granted, _) | (Visibility::Passage, Kind::Folder) => {
                let over = |e: Exceeded| e.by(Attempt::Read(path.parent().unwrap_or_default()));
                listing.memory.grow(ENTRY_OVERHEAD + path.as_str().len() as u64).map_err(over)?;
                listing.entries.insert(path, kind);
            }
            (Visibility::Hidden | Visibility::Passage, _) => listing.partial = true,
        }
        Ok(())
    }
}
