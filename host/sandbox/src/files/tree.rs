//! The host folders behind the guest's one tree.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use paddock_policy::GuestPath;

use super::change_set::STATE;
use super::code_folder::CodeFolder;
use super::held::Held;
use super::host_path;

/// Where scratch space usually is.
pub(crate) const SCRATCH: &str = "tmp";
/// Where it covers no `tmp` of the workspace.
pub(crate) const DOTTED_SCRATCH: &str = ".tmp";

/// What a [`Tree`] is made of. Relative paths start at `root`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Layout {
    /// The folder that guests see as `/`.
    pub root: PathBuf,
    /// Further folders, each seen as `/NAME`.
    pub mounts: BTreeMap<String, PathBuf>,
    /// Host paths that no guest sees, whether or not they exist.
    pub sealed: Vec<PathBuf>,
    /// Host paths that no guest writes, whether or not they exist.
    pub frozen: Vec<PathBuf>,
    /// Folders in which guests may write all but the code.
    pub code_folders: Vec<CodeFolder>,
}

/// Why a [`Layout`] cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TreeError {
    /// The root or a mount is not a folder that can be opened.
    #[error("cannot open the folder {}: {cause}; create it or correct its path", path.display())]
    Folder {
        /// The path as it was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A mount's name is not one plain file name, or is taken.
    #[error("{0:?} cannot name a mount; use one plain folder name other than `tmp` and `.state`")]
    MountName(String),
}

/// The workspace and its mounts, as guests see them. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Tree {
    parts: Arc<Parts>,
    /// The name of the scratch space, which covers any entry of that name in the workspace.
    scratch: Option<&'static str>,
    held: Option<Held>,
    /// The limit on `/.state` that a merging commit keeps to.
    pub(super) state_mb: Option<u32>,
}

#[derive(Clone, Debug, Default)]
struct Parts {
    /// The workspace comes first.
    areas: Vec<Area>,
    sealed: Vec<PathBuf>,
    frozen: Vec<PathBuf>,
    code_folders: Vec<CodeFolder>,
    folds_names: bool,
}

/// A host folder and where it appears.
#[derive(Clone, Debug)]
pub(super) struct Area {
    pub(super) at: GuestPath,
    pub(super) host: PathBuf,
}

/// Which rules hold for a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    /// `/tmp`, in a call that has scratch space.
    Scratch,
    /// `/.state`.
    State,
    /// The workspace and its mounts, where the guard decides.
    Shared,
}

impl Tree {
    /// Checks `layout` and resolves its folders.
    pub fn open(layout: Layout) -> Result<Self, TreeError> {
        let root = real_folder(layout.root)?;
        let mut areas = vec![Area { at: GuestPath::root(), host: root.clone() }];
        for (name, host) in layout.mounts {
            let at = GuestPath::parse(&name)
                .ok()
                .filter(|at| at.file_name() == Some(&name) && ![SCRATCH, STATE].contains(&&*name))
                .ok_or(TreeError::MountName(name))?;
            areas.push(Area { at, host: real_folder(root.join(host))? });
        }
        let from_root = |paths: &[PathBuf]| paths.iter().map(|path| root.join(path)).collect();
        let code_folders = (layout.code_folders.into_iter())
            .map(|folder| CodeFolder { path: root.join(&folder.path), ..folder });
        let parts = Parts {
            sealed: from_root(&layout.sealed),
            frozen: from_root(&layout.frozen),
            code_folders: code_folders.collect(),
            folds_names: areas.iter().any(|area| host_path::folds_names(&area.host)),
            areas,
        };
        Ok(Self { parts: Arc::new(parts), scratch: None, held: None, state_mb: None })
    }

    /// A tree with no folder at all.
    pub(super) fn nothing() -> Self {
        Self { parts: Arc::default(), scratch: None, held: None, state_mb: None }
    }

    /// The same tree with or without scratch space.
    pub(super) fn with_scratch(self, scratch: Option<&'static str>) -> Self {
        Self { scratch, ..self }
    }

    #[cfg(target_os = "linux")]
    pub(super) fn scratch(&self) -> Option<GuestPath> {
        GuestPath::parse(self.scratch?).ok()
    }

    /// The host folder that guests see as `/`.
    pub(crate) fn root(&self) -> Option<&Path> {
        Some(&self.areas().first()?.host)
    }

    /// The same tree as it will be once `held` has landed. A call on it gives the changes that
    /// [follow](super::ChangeSet::then) those.
    #[must_use]
    pub fn with_held(&self, held: Held) -> Self {
        Self { held: Some(held), ..self.clone() }
    }

    /// The same tree with `host_folder` as `/.state`. The first commit to it creates the folder.
    #[must_use]
    pub fn with_state(&self, host_folder: PathBuf) -> Self {
        let mut parts = Parts::clone(&self.parts);
        parts.areas.retain(|area| self.zone(&area.at) != Zone::State);
        if let (Some(root), Ok(at)) = (parts.areas.first(), GuestPath::parse(STATE)) {
            let host = root.host.join(host_folder);
            parts.areas.push(Area {
                at,
                host: host_path::Resolver::default().resolve(&host).unwrap_or(host),
            });
        }
        Self { parts: Arc::new(parts), ..self.clone() }
    }

    /// The same tree, in which [`Journal::commit_merging`](super::Journal::commit_merging) holds `/.state` to a
    /// size. A call's own limit leaves out what others commit after it has ended.
    #[must_use]
    pub fn with_state_limit(self, limit_mb: u32) -> Self {
        Self { state_mb: Some(limit_mb), ..self }
    }

    /// The path by which guests know the absolute `host` path, if that is in the workspace or a
    /// mount. Links are followed only up to that folder, so those inside it are still judged.
    pub fn guest_path(&self, host: &Path) -> Option<GuestPath> {
        if !host.is_absolute() || host.components().count() > GuestPath::MAX_DEPTH {
            return None;
        }
        let mut links = host_path::Resolver::default();
        let folders: Vec<_> = host.ancestors().collect();
        folders.into_iter().rev().find_map(|folder| {
            let real = links.resolve(folder)?;
            let area = self.areas().iter().find(|area| area.host == real)?;
            let rest = GuestPath::parse(host.strip_prefix(folder).ok()?.to_str()?).ok()?;
            let path = area.at.join(rest.as_str()).ok()?;
            let is_uncovered = self.locate(&path)?.0.at == area.at;
            (is_uncovered && self.zone(&path) == Zone::Shared).then_some(path)
        })
    }

    /// The paths by which guests know what the absolute `host` path leads to, through all its
    /// links. That need not exist.
    pub fn link_targets(&self, host: &Path) -> Vec<GuestPath> {
        let real = host_path::Resolver::default().resolve(host);
        real.iter().flat_map(|real| self.guest_paths(real)).collect()
    }

    pub(super) fn held(&self) -> Option<&Held> {
        self.held.as_ref()
    }

    pub(super) fn areas(&self) -> &[Area] {
        &self.parts.areas
    }

    pub(super) fn sealed(&self) -> &[PathBuf] {
        &self.parts.sealed
    }

    pub(super) fn frozen(&self) -> &[PathBuf] {
        &self.parts.frozen
    }

    pub(super) fn code_folders(&self) -> &[CodeFolder] {
        &self.parts.code_folders
    }

    pub(super) fn zone(&self, path: &GuestPath) -> Zone {
        match path.segments().next() {
            name @ Some(_) if name == self.scratch => Zone::Scratch,
            Some(STATE) => Zone::State,
            _ => Zone::Shared,
        }
    }

    pub(super) fn folds_names(&self) -> bool {
        self.parts.folds_names
    }

    /// The area that holds `path`, and the rest of the path. Scratch space lies in none.
    pub(super) fn locate<'p>(&self, path: &'p GuestPath) -> Option<(&Area, &'p str)> {
        let zone = self.zone(path);
        let mut areas = self.areas().iter().rev().filter(|area| self.zone(&area.at) == zone);
        areas.find_map(|area| Some((area, path.below(&area.at)?)))
    }

    /// Whether `path` is `/`, the scratch folder, `/.state` or a mount.
    pub(super) fn is_anchor(&self, path: &GuestPath) -> bool {
        self.scratch == Some(path.as_str()) || self.areas().iter().any(|area| area.at == *path)
    }

    pub(super) fn host_path(&self, path: &GuestPath) -> Option<PathBuf> {
        self.locate(path).map(|(area, rest)| area.host.join(rest))
    }

    /// Every shared path that stands for the resolved host path `host`.
    pub(super) fn guest_paths(&self, host: &Path) -> impl Iterator<Item = GuestPath> {
        self.areas().iter().filter_map(move |area| {
            let path = area.at.join(host.strip_prefix(&area.host).ok()?.to_str()?).ok()?;
            let uncovered = self.locate(&path)?.0.at == area.at;
            (uncovered && self.zone(&path) == Zone::Shared).then_some(path)
        })
    }
}

fn real_folder(path: PathBuf) -> Result<PathBuf, TreeError> {
    let real = path.canonicalize().and_then(|real| real.read_dir().map(|_| real));
    real.map_err(|cause| TreeError::Folder { path, cause })
}
