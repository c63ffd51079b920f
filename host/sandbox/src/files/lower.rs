//! The lower layer: the tree's host folders by guest path, with any held changes on top.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};

use paddock_policy::GuestPath;

use super::change_set::Content;
use super::held::Entry;
use super::tree::{Tree, Zone};
use super::volume::{self, Kind, Meta, Volume};
use crate::os::FileExt;

pub(super) struct Lower {
    tree: Tree,
    /// Without scratch space, since a held file may have come from the workspace's own `tmp`.
    disk: Tree,
    volumes: HashMap<GuestPath, Volume>,
}

/// A file of the lower layer, open for reading.
pub(super) enum LowerFile {
    Disk(File),
    Held(Content),
}

impl Lower {
    pub(super) fn new(tree: Tree) -> Self {
        Self { disk: tree.clone().with_scratch(None), tree, volumes: HashMap::new() }
    }

    pub(super) fn stat(&mut self, path: &GuestPath) -> io::Result<Option<Meta>> {
        let (kind, size) = match self.held(path) {
            None => return self.stat_on_disk(path),
            Some(Entry::Gone) => return Ok(None),
            Some(Entry::Moved { from }) => {
                return Ok(self.stat_on_disk(&from)?.filter(|meta| meta.kind == Kind::File));
            }
            Some(Entry::Folder { .. }) => (Kind::Folder, 0),
            Some(Entry::Created { content, .. } | Entry::Rewritten { content, .. }) => {
                (Kind::File, content.size())
            }
        };
        Ok(self.tree.held().map(|held| held.meta(kind, size)))
    }

    /// The mode of the entry that `meta` describes. `None` if that is left to the umask.
    pub(super) fn mode(&mut self, path: &GuestPath, meta: &Meta) -> Option<u32> {
        match self.held(path) {
            Some(Entry::Folder { mode } | Entry::Created { mode, .. }) => mode,
            Some(Entry::Rewritten { from, .. }) => Some(self.stat_on_disk(&from).ok()??.mode),
            _ => Some(meta.mode),
        }
    }

    pub(super) fn open(&mut self, path: &GuestPath) -> io::Result<(LowerFile, Meta)> {
        let on_disk = |(file, meta)| (LowerFile::Disk(file), meta);
        match self.held(path) {
            None => self.at(path, Volume::open).map(on_disk),
            Some(Entry::Moved { from }) => self.at(&from, Volume::open).map(on_disk),
            Some(Entry::Created { content, .. } | Entry::Rewritten { content, .. }) => {
                Ok((LowerFile::Held(content), self.stat(path)?.ok_or(io::ErrorKind::NotFound)?))
            }
            Some(Entry::Gone | Entry::Folder { .. }) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// The first `limit` bytes of a file.
    pub(super) fn read(&mut self, path: &GuestPath, limit: u64) -> io::Result<Vec<u8>> {
        self.open(path)?.0.read(limit)
    }

    /// The SHA-256 of a file of `size` bytes.
    pub(super) fn digest(&mut self, path: &GuestPath, size: u64) -> io::Result<String> {
        match self.open(path)?.0 {
            LowerFile::Disk(file) => volume::digest(file.take(size.saturating_add(1))),
            LowerFile::Held(content) => volume::digest(content.bytes()),
        }
    }

    pub(super) fn list(
        &mut self,
        folder: &GuestPath,
    ) -> io::Result<impl Iterator<Item = io::Result<(OsString, Kind)>> + use<>> {
        let held = self.tree.held().and_then(|held| held.entries(folder));
        let held: HashMap<OsString, _> =
            held.into_iter().flatten().map(|(name, entry)| (name.into(), entry.kind())).collect();
        let added: Vec<_> =
            held.iter().filter_map(|(name, kind)| Some(Ok((name.clone(), (*kind)?)))).collect();
        let is_new = self.held(folder).is_some()
            && self.stat_on_disk(folder)?.is_none_or(|meta| meta.kind != Kind::Folder);
        let on_disk = (!is_new).then(|| self.at(folder, Volume::list)).transpose()?;
        let uncovered = (on_disk.into_iter().flatten())
            .filter(move |entry| !entry.as_ref().is_ok_and(|(name, _)| held.contains_key(name)));
        Ok(uncovered.chain(added))
    }

    /// Whether the last name of `path` is spelled as its folder stores it.
    pub(super) fn spells(&mut self, path: &GuestPath) -> io::Result<bool> {
        if self.held(path).is_some() { Ok(true) } else { self.at(path, Volume::spells) }
    }

    /// Fails unless the system would let this user write the file in place.
    pub(super) fn check_writable(&mut self, path: &GuestPath) -> io::Result<()> {
        match self.held(path) {
            None => self.at(path, Volume::check_writable),
            Some(Entry::Moved { from }) => self.at(&from, Volume::check_writable),
            Some(_) => Ok(()),
        }
    }

    pub(super) fn forget_folders(&mut self) {
        self.volumes.clear();
    }

    pub(super) fn knows_folder(&mut self, path: &GuestPath) -> bool {
        self.held(path).is_none()
            && self.at(path, |volume, rest| Ok(volume.knows_folder(rest))).unwrap_or(false)
    }

    fn held(&self, path: &GuestPath) -> Option<Entry> {
        match self.tree.zone(path) {
            Zone::Scratch => Some(Entry::Gone),
            Zone::State => None,
            Zone::Shared => self.tree.held()?.get(path).cloned(),
        }
    }

    fn stat_on_disk(&mut self, path: &GuestPath) -> io::Result<Option<Meta>> {
        match self.at(path, Volume::stat) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found,
        }
    }

    /// Runs `action` on the volume that holds `path`, with the rest of the path.
    fn at<T>(
        &mut self,
        path: &GuestPath,
        action: impl FnOnce(&mut Volume, &str) -> io::Result<T>,
    ) -> io::Result<T> {
        let (area, rest) = self.disk.locate(path).ok_or(io::ErrorKind::NotFound)?;
        let volume = self.volumes.entry(area.at.clone());
        action(volume.or_insert_with(|| Volume::new(area.host.clone())), rest)
    }
}

impl LowerFile {
    /// Its first `limit` bytes.
    pub(super) fn read(self, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self {
            Self::Disk(file) => file.take(limit).read_to_end(&mut bytes)?,
            Self::Held(content) => content.bytes().take(limit).read_to_end(&mut bytes)?,
        };
        Ok(bytes)
    }

    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Disk(file) => file.read_at(buffer, offset),
            Self::Held(content) => tail(content, offset).read(buffer),
        }
    }

    pub(super) fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::Disk(file) => file.read_exact_at(buffer, offset),
            Self::Held(content) => tail(content, offset).read_exact(buffer),
        }
    }
}

fn tail(content: &Content, offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|start| content.bytes().get(start..)).unwrap_or_default()
}
