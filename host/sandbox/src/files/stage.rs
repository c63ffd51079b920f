//! The upper layer: what the guest has put at each path, and what it first found there.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use paddock_policy::GuestPath;

use super::inode::Inode;
use super::volume::{Kind, Meta, split};

/// The most paths whose first state is remembered. Paths seen later cannot be changed.
pub(super) const MAX_SIGHTINGS: usize = 400_000;

/// What the guest has left at a path.
#[derive(Clone)]
pub(super) enum Staged {
    Gone,
    File(Arc<Inode>),
    /// Only a folder that was moved here has a mode.
    Folder {
        mode: Option<u32>,
    },
}

/// Paths that the guest has touched, by folder and then by name. A folder is removed or moved entry
/// by entry, so each path is staged by itself and never through an ancestor.
#[derive(Default)]
pub(super) struct Stage(HashMap<String, BTreeMap<String, Staged>>);

impl Stage {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, path: &GuestPath) -> Option<&Staged> {
        let (folder, name) = split(path.as_str());
        self.0.get(folder)?.get(name)
    }

    pub(super) fn set(&mut self, path: &GuestPath, staged: Staged) {
        let (folder, name) = split(path.as_str());
        self.0.entry(folder.to_owned()).or_default().insert(name.to_owned(), staged);
    }

    pub(super) fn entries(&self, folder: &GuestPath) -> impl Iterator<Item = (&String, &Staged)> {
        self.0.get(folder.as_str()).into_iter().flatten()
    }

    pub(super) fn into_paths(self) -> BTreeMap<GuestPath, Staged> {
        let paths = self.0.into_iter().flat_map(|(folder, entries)| {
            let folder = GuestPath::parse(&folder);
            entries.into_iter().filter_map(move |(name, staged)| {
                Some((folder.as_ref().ok()?.join(&name).ok()?, staged))
            })
        });
        paths.collect()
    }
}

/// The state in which the call first saw each path. Keyed hashes keep an entry to 16 bytes.
#[derive(Default)]
pub(super) struct FirstSeen {
    hasher: RandomState,
    first: HashMap<u64, u64>,
}

impl FirstSeen {
    pub(super) fn note(&mut self, path: &GuestPath, found: Option<&Meta>) {
        if self.first.len() < MAX_SIGHTINGS {
            let state = self.state(found);
            self.first.entry(self.hasher.hash_one(path)).or_insert(state);
        }
    }

    pub(super) fn has_room_for(&self, path: &GuestPath) -> bool {
        self.first.len() < MAX_SIGHTINGS || self.first.contains_key(&self.hasher.hash_one(path))
    }

    /// Whether `found` is what the call first saw at `path`.
    pub(super) fn agree(&self, path: &GuestPath, found: Option<&Meta>) -> bool {
        self.first.get(&self.hasher.hash_one(path)) == Some(&self.state(found))
    }

    /// A folder's times change with its entries, which are compared by themselves.
    fn state(&self, found: Option<&Meta>) -> u64 {
        self.hasher.hash_one(found.map(|meta| (meta.kind != Kind::Folder).then_some(meta)))
    }
}
