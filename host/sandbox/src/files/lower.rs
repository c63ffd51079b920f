//! The lower layer: the tree's host folders, by guest path.

use std::collections::HashMap;
use std::io;

use paddock_policy::GuestPath;

use super::tree::Tree;
use super::volume::{Meta, Volume};

pub(super) struct Lower {
    tree: Tree,
    volumes: HashMap<GuestPath, Volume>,
}

impl Lower {
    pub(super) fn new(tree: Tree) -> Self {
        Self { tree, volumes: HashMap::new() }
    }

    /// Runs `action` on the volume that holds `path`, with the rest of the path.
    pub(super) fn at<T>(
        &mut self,
        path: &GuestPath,
        action: impl FnOnce(&mut Volume, &str) -> io::Result<T>,
    ) -> io::Result<T> {
        let (area, rest) = self.tree.locate(path).ok_or(io::ErrorKind::NotFound)?;
        let volume = self.volumes.entry(area.at.clone());
        action(volume.or_insert_with(|| Volume::new(area.host.clone())), rest)
    }

    pub(super) fn stat(&mut self, path: &GuestPath) -> io::Result<Option<Meta>> {
        match self.at(path, Volume::stat) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found,
        }
    }

    pub(super) fn forget_folders(&mut self) {
        self.volumes.clear();
    }

    pub(super) fn knows_folder(&mut self, path: &GuestPath) -> bool {
        self.at(path, |volume, rest| Ok(volume.knows_folder(rest))).unwrap_or(false)
    }
}
