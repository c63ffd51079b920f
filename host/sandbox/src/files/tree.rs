//! The host folders behind the guest's one tree.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use paddock_policy::GuestPath;
use sha2::{Digest, Sha256};

use super::host_path;
use super::volume::{Kind, Volume};

const SCRATCH: &str = "tmp";
const STATE: &str = ".state";

/// Files up to this size are fingerprinted by content, since times can be too coarse to show an edit.
const MAX_FINGERPRINTED: u64 = 1 << 20;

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
pub struct Tree(Arc<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    /// The workspace comes first.
    areas: Vec<Area>,
    sealed: Vec<PathBuf>,
    frozen: Vec<PathBuf>,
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
    /// `/tmp`.
    Scratch,
    /// `/.state`.
    State,
    /// The workspace and its mounts, where the guard decides.
    Shared,
}

impl Zone {
    pub(super) fn of(path: &GuestPath) -> Self {
        match path.segments().next() {
            Some(SCRATCH) => Self::Scratch,
            Some(STATE) => Self::State,
            _ => Self::Shared,
        }
    }
}

impl Tree {
    /// Checks `layout` and resolves its folders.
    pub fn open(layout: Layout) -> Result<Self, TreeError> {
        let root = real_folder(layout.root)?;
        let mut areas = vec![Area { at: GuestPath::root(), host: root.clone() }];
        for (name, host) in layout.mounts {
            let at = GuestPath::parse(&name)
                .ok()
                .filter(|at| at.file_name() == Some(&name) && Zone::of(at) == Zone::Shared)
                .ok_or(TreeError::MountName(name))?;
            areas.push(Area { at, host: real_folder(root.join(host))? });
        }
        let from_root = |paths: &[PathBuf]| paths.iter().map(|path| root.join(path)).collect();
        Ok(Self(Arc::new(Parts {
            sealed: from_root(&layout.sealed),
            frozen: from_root(&layout.frozen),
            folds_names: areas.iter().any(|area| host_path::folds_names(&area.host)),
            areas,
        })))
    }

    /// A tree with no folder at all.
    pub(super) fn nothing() -> Self {
        Self(Arc::default())
    }

    /// The same tree with `host_folder` as `/.state`. The first commit to it creates the folder.
    #[must_use]
    pub fn with_state(&self, host_folder: PathBuf) -> Self {
        let mut parts = Parts::clone(&self.0);
        parts.areas.retain(|area| Zone::of(&area.at) != Zone::State);
        if let (Some(root), Ok(at)) = (parts.areas.first(), GuestPath::parse(STATE)) {
            let host = root.host.join(host_folder);
            parts.areas.push(Area {
                at,
                host: host_path::Resolver::default().resolve(&host).unwrap_or(host),
            });
        }
        Self(Arc::new(parts))
    }

    /// A text that changes when a file's content or a folder's entries change, or when the path
    /// appears or goes.
    pub fn fingerprint(&self, path: &GuestPath) -> String {
        let mut hash = Sha256::new();
        if let Some(host) =
            self.host_path(path).and_then(|host| host_path::Resolver::default().resolve(&host))
        {
            hash.update(host.as_os_str().as_encoded_bytes());
            match summary(&host) {
                Ok(summary) => hash.update(summary),
                Err(error) => hash.update(format!("\0{}", error.kind())),
            }
        }
        hex::encode(hash.finalize())
    }

    pub(super) fn areas(&self) -> &[Area] {
        &self.0.areas
    }

    pub(super) fn sealed(&self) -> &[PathBuf] {
        &self.0.sealed
    }

    pub(super) fn frozen(&self) -> &[PathBuf] {
        &self.0.frozen
    }

    pub(super) fn folds_names(&self) -> bool {
        self.0.folds_names
    }

    /// The area that holds `path`, and the rest of the path. `/tmp` lies in none.
    pub(super) fn locate<'p>(&self, path: &'p GuestPath) -> Option<(&Area, &'p str)> {
        let zone = Zone::of(path);
        let mut areas = self.areas().iter().rev().filter(|area| Zone::of(&area.at) == zone);
        areas.find_map(|area| Some((area, path.below(&area.at)?)))
    }

    /// Whether `path` is `/`, `/tmp`, `/.state` or a mount.
    pub(super) fn is_anchor(&self, path: &GuestPath) -> bool {
        path.as_str() == SCRATCH || self.areas().iter().any(|area| area.at == *path)
    }

    pub(super) fn host_path(&self, path: &GuestPath) -> Option<PathBuf> {
        self.locate(path).map(|(area, rest)| area.host.join(rest))
    }

    /// Every shared path that stands for the resolved host path `host`.
    pub(super) fn guest_paths(&self, host: &Path) -> impl Iterator<Item = GuestPath> {
        self.areas().iter().filter_map(move |area| {
            let path = area.at.join(host.strip_prefix(&area.host).ok()?.to_str()?).ok()?;
            let uncovered = self.locate(&path)?.0.at == area.at;
            (uncovered && Zone::of(&path) == Zone::Shared).then_some(path)
        })
    }
}

fn real_folder(path: PathBuf) -> Result<PathBuf, TreeError> {
    let real = path.canonicalize().and_then(|real| real.read_dir().map(|_| real));
    real.map_err(|cause| TreeError::Folder { path, cause })
}

/// Bytes that stand for what is at a resolved host path.
fn summary(host: &Path) -> io::Result<Vec<u8>> {
    let mut volume = Volume::new(host.parent().unwrap_or(host).to_owned());
    let name = host.file_name().unwrap_or_default().to_string_lossy();
    let meta = volume.stat(&name)?.ok_or(io::ErrorKind::NotFound)?;
    let mut summary = format!("\0{:?}\0", meta.kind).into_bytes();
    match meta.kind {
        Kind::Folder => {
            let mut entries = volume.list(&name)?.collect::<io::Result<Vec<_>>>()?;
            entries.sort();
            summary.extend(format!("{entries:?}").bytes());
        }
        Kind::File if meta.size <= MAX_FINGERPRINTED => {
            summary.extend(volume.read(&name, meta.size)?);
        }
        Kind::File | Kind::Link | Kind::Special => summary.extend(format!("{meta:?}").bytes()),
    }
    Ok(summary)
}
