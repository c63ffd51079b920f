//! The tree as the host itself reads it, on behalf of no guest.

use std::io;

use paddock_policy::GuestPath;

use super::lower::Lower;
use super::protection::Protection;
use super::tree::{Tree, Zone};
use super::volume::{Kind, Meta};

/// Reads the workspace and its mounts. It follows no link and sees nothing that is sealed, but
/// knows nothing of grants or `hide`. It keeps folders open, so make a new one for each pass.
pub struct Reader {
    tree: Tree,
    protection: Protection,
    lower: Lower,
}

/// What a [`Reader`] finds at a path.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Node {
    /// A regular file.
    File(FileInfo),
    /// A folder or a mount.
    Folder,
    /// A symbolic link.
    Link,
}

/// What the disk says about a file. Times are seconds and nanoseconds since 1970.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FileInfo {
    /// Its number on its filesystem.
    pub inode: u64,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last written, which a program can set.
    pub modified: (i64, i64),
    /// When anything about it last changed, which no program can set.
    pub changed: (i64, i64),
}

impl Reader {
    /// Starts a pass over `tree`.
    pub fn new(tree: &Tree) -> Self {
        let (protection, lower) = (Protection::new(tree.clone()), Lower::new(tree.clone()));
        Self { tree: tree.clone(), protection, lower }
    }

    /// What lies at `path`. Nothing lies below a link.
    pub fn stat(&mut self, path: &GuestPath) -> io::Result<Option<Node>> {
        if self.is_out_of_sight(path) {
            return Ok(None);
        }
        let meta = self.lower.stat(path)?;
        Ok(meta.and_then(|meta| self.node(path, meta)))
    }

    /// The paths in `folder`, in order. [`Self::stat`] tells which of them are in sight.
    pub fn list(&mut self, folder: &GuestPath) -> io::Result<Vec<GuestPath>> {
        if self.is_out_of_sight(folder) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mounts = self.tree.areas().iter().map(|area| &area.at);
        let mut paths: Vec<_> =
            mounts.filter(|at| folder.is_root() && !at.is_root()).cloned().collect();
        for entry in self.lower.list(folder)? {
            paths.extend(entry?.0.to_str().and_then(|name| folder.join(name).ok()));
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Whether the disk spells `path` exactly so. Patterns match only that spelling.
    pub fn spells(&mut self, path: &GuestPath) -> io::Result<bool> {
        for step in std::iter::successors(Some(path.clone()), GuestPath::parent) {
            if self.tree.folds_names() && !self.lower.spells(&step)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first `limit` bytes of a file.
    pub fn read(&mut self, path: &GuestPath, limit: u64) -> io::Result<Vec<u8>> {
        let (file, meta) = self.lower.open(path)?;
        if self.is_out_of_sight(path) || self.node(path, meta).is_none() {
            return Err(io::ErrorKind::NotFound.into());
        }
        file.read(limit)
    }

    /// The SHA-256 of a file that [`Self::stat`] found to have `size` bytes.
    pub(super) fn digest(&mut self, path: &GuestPath, size: u64) -> io::Result<String> {
        self.lower.digest(path, size)
    }

    fn is_out_of_sight(&self, path: &GuestPath) -> bool {
        self.tree.zone(path) != Zone::Shared || self.protection.seals(path)
    }

    fn node(&self, path: &GuestPath, meta: Meta) -> Option<Node> {
        let Meta { inode, size, modified, changed, .. } = meta;
        match meta.kind {
            Kind::File if self.protection.seals_file(path, &meta) => None,
            Kind::File => Some(Node::File(FileInfo { inode, size, modified, changed })),
            Kind::Folder => Some(Node::Folder),
            Kind::Link => Some(Node::Link),
            Kind::Special => None,
        }
    }
}
