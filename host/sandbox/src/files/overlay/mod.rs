//! One call's view of the tree: the stage over the disk, behind the guard.

mod bases;
#[cfg(target_os = "linux")]
pub(crate) mod export;
mod freeze;
#[cfg(target_os = "linux")]
pub(crate) mod import;
mod judge;
mod list;
mod open;
mod rearrange;
mod resolve;
#[cfg(target_os = "linux")]
pub(crate) mod sight;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use paddock_policy::GuestPath;

use self::bases::Bases;
use super::fault::Reporter;
use super::held::Held;
use super::inode::{Inode, Origin};
use super::lower::Lower;
use super::protection::Protection;
use super::quota::Quota;
use super::stage::{FirstSeen, Stage};
use super::tree::Tree;
use super::volume::Meta;
use crate::{Guard, Limits};

pub(super) use list::Listing;
pub(super) use open::Handle;
pub(crate) use open::{Opening, Status};
pub(super) use resolve::Target;

/// The filesystem state of one call. Dropping it discards every write.
pub(crate) struct Files {
    tree: Tree,
    guard: Arc<dyn Guard>,
    read_only: bool,
    protection: Protection,
    quota: Arc<Quota>,
    reporter: Arc<Reporter>,
    lower: Lower,
    stage: Stage,
    first_seen: FirstSeen,
    bases: Bases,
    /// Files on disk that are open, so that a later write reaches their handles.
    open: HashMap<GuestPath, Weak<Inode>>,
    /// The time shown for whatever the call writes.
    started: SystemTime,
    used_state: bool,
    state_mb: u32,
}

impl Files {
    /// Touches no disk. Without a tree, the guest gets no folder at all.
    pub(crate) fn new(
        tree: Option<Tree>,
        guard: Arc<dyn Guard>,
        limits: &Limits,
        read_only: bool,
        scratch: Option<&'static str>,
    ) -> Self {
        let tree = tree.unwrap_or_else(Tree::nothing).with_scratch(scratch);
        Self {
            read_only,
            protection: Protection::new(tree.clone()),
            quota: Arc::new(Quota::new(limits)),
            reporter: Arc::new(Reporter::new(Arc::clone(&guard))),
            lower: Lower::new(tree.clone()),
            stage: Stage::default(),
            first_seen: FirstSeen::default(),
            bases: Bases::default(),
            open: HashMap::new(),
            started: SystemTime::now(),
            used_state: false,
            state_mb: limits.state_mb,
            tree,
            guard,
        }
    }

    /// The guest's one preopened folder.
    pub(super) fn root(&self) -> Option<Handle> {
        self.tree.root().map(|_| Handle::Folder { path: GuestPath::root(), _handle: None })
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Shows the guest what its run holds now.
    pub(crate) fn set_held(&mut self, held: Held) {
        if !self.tree.held().is_some_and(|known| known.is(&held)) {
            self.tree = self.tree.with_held(held);
            self.lower = Lower::new(self.tree.clone());
        }
    }

    /// Drops the open folders, which another call may have moved or replaced.
    pub(crate) fn forget_folders(&mut self) {
        self.lower.forget_folders();
    }

    pub(crate) fn reporter(&self) -> &Arc<Reporter> {
        &self.reporter
    }

    /// The one inode of the file that lies on disk at `path`.
    fn inode_on_disk(&mut self, path: &GuestPath, meta: Meta) -> Arc<Inode> {
        let current = |inode: &Arc<Inode>| inode.origin.as_ref().is_some_and(|o| o.meta == meta);
        let open = self.open.get(path).and_then(Weak::upgrade).filter(current);
        open.unwrap_or_else(|| Inode::on_disk(Origin { path: path.clone(), meta }))
    }
}
