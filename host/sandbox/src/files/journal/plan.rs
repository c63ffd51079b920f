//! Plays a commit's steps against the disk in memory, checks every base, and gives the net result.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io;
use std::path::PathBuf;

use paddock_policy::GuestPath;

use super::CommitError;
use super::record::{RootedPath, Swap};
use crate::files::change_set::{Content, ContentCheck, Edit, Item};
use crate::files::protection::Protection;
use crate::files::tree::Zone;
use crate::files::volume::{self, Kind, Meta, Volume};
use crate::files::{ChangeSet, Tree};
use crate::os;

/// What a path holds at some point of the commit.
#[derive(Clone)]
pub(super) enum Source {
    /// What lies on disk now, here or elsewhere.
    Disk(RootedPath, Meta),
    Written {
        content: Content,
        mode: Option<u32>,
        owner: Option<(u32, u32)>,
    },
    Folder {
        mode: Option<u32>,
    },
}

impl Source {
    fn kind(&self) -> Kind {
        match self {
            Self::Disk(_, meta) => meta.kind,
            Self::Written { .. } => Kind::File,
            Self::Folder { .. } => Kind::Folder,
        }
    }

    /// The same file with other content.
    fn rewritten(self, content: Content) -> Self {
        let (mode, owner) = match self {
            Self::Disk(_, meta) => (Some(meta.mode), Some(meta.owner)),
            Self::Written { mode, owner, .. } => (mode, owner),
            Self::Folder { .. } => (None, None),
        };
        Self::Written { content, mode, owner }
    }
}

/// Removals from the leaves up, then arrivals from the root down.
pub(super) struct Plan {
    pub(super) roots: Vec<PathBuf>,
    pub(super) swaps: Vec<Swap>,
    /// The new entry of each swap, if it has one.
    pub(super) sources: Vec<Option<Source>>,
}

impl Plan {
    pub(super) fn new(steps: &[(&Tree, &ChangeSet)]) -> Result<Self, CommitError> {
        let mut planner = Planner::default();
        for (tree, changes) in steps {
            planner.play(tree, changes)?;
        }
        planner.check_folders()?;
        Ok(planner.into_plan())
    }
}

/// One host path, before and after.
struct Cell {
    spot: RootedPath,
    shown: GuestPath,
    was: Option<Meta>,
    now: Option<Source>,
}

impl Cell {
    fn kinds(&self) -> (Option<Kind>, Option<Kind>) {
        (self.was.map(|meta| meta.kind), self.now.as_ref().map(Source::kind))
    }

    fn stays(&self) -> bool {
        matches!(self.kinds(), (None, None) | (Some(Kind::Folder), Some(Kind::Folder)))
            || matches!(&self.now, Some(Source::Disk(spot, _)) if *spot == self.spot)
    }

    fn conflict(&self) -> CommitError {
        CommitError::Conflict { path: self.shown.clone() }
    }
}

#[derive(Default)]
struct Planner {
    volumes: Vec<Volume>,
    /// By host path, so that two mounts of one folder meet in one cell.
    cells: BTreeMap<PathBuf, Cell>,
}

impl Planner {
    fn play(&mut self, tree: &Tree, changes: &ChangeSet) -> Result<(), CommitError> {
        let protection = Protection::new(tree.clone());
        let mut arrivals = Vec::new();
        for edit in changes.edits() {
            let (from, to) = edit.ends();
            let left = from.map(|from| self.vacate(tree, &protection, from, edit)).transpose()?;
            let source = match edit {
                Edit::Create(Item { mode, content: None, .. }) => {
                    Some(Source::Folder { mode: *mode })
                }
                Edit::Create(Item { mode, content: Some(content), .. }) => {
                    Some(Source::Written { content: content.clone(), mode: *mode, owner: None })
                }
                Edit::Rewrite { after, .. } => left.map(|left| left.rewritten(after.clone())),
                Edit::Move { .. } | Edit::Delete(_) => left,
            };
            arrivals.extend(to.zip(source));
        }
        for (path, source) in arrivals {
            let cell = self.cell_for(tree, &protection, path)?;
            if cell.now.replace(source).is_some() {
                return Err(cell.conflict());
            }
        }
        Ok(())
    }

    /// Takes out what is at `path`, which must be what `edit` expects.
    fn vacate(
        &mut self,
        tree: &Tree,
        protection: &Protection,
        path: &GuestPath,
        edit: &Edit,
    ) -> Result<Source, CommitError> {
        let conflict = || CommitError::Conflict { path: path.clone() };
        let source = self.cell_for(tree, protection, path)?.now.take().ok_or_else(conflict)?;
        let expected = self.is_base(&source, edit).map_err(CommitError::at(path.as_str()))?;
        if expected { Ok(source) } else { Err(conflict()) }
    }

    fn is_base(&mut self, source: &Source, edit: &Edit) -> io::Result<bool> {
        let (size, digest, modified) = match edit {
            Edit::Create(_) => return Ok(false),
            Edit::Delete(Item { content: None, .. }) => return Ok(source.kind() == Kind::Folder),
            Edit::Delete(Item { content: Some(before), .. }) | Edit::Rewrite { before, .. } => {
                (before.size(), Some(volume::digest(before.bytes())?), None)
            }
            Edit::Move { size, proof: ContentCheck::Sha256(hex), .. } => {
                (*size, Some(hex.clone()), None)
            }
            Edit::Move { size, proof: ContentCheck::Modified(time), .. } => {
                (*size, None, Some(*time))
            }
        };
        Ok(match source {
            Source::Disk(spot, meta) if meta.kind == Kind::File && meta.size == size => {
                match digest {
                    Some(digest) => {
                        self.volumes[spot.root].digest(spot.path.as_str(), size)? == digest
                    }
                    None => modified == Some(meta.modified),
                }
            }
            Source::Written { content, .. } if content.size() == size => {
                digest.is_none() || digest == Some(volume::digest(content.bytes())?)
            }
            _ => false,
        })
    }

    /// The cell for a guest path that a commit may write.
    fn cell_for(
        &mut self,
        tree: &Tree,
        protection: &Protection,
        path: &GuestPath,
    ) -> Result<&mut Cell, CommitError> {
        let protected = || CommitError::Protected { path: path.clone() };
        let writable = !tree.is_anchor(path) && !protection.freezes(path);
        let (area, rest) = tree.locate(path).filter(|_| writable).ok_or_else(protected)?;
        let known = self.volumes.iter().position(|volume| volume.root() == area.host);
        if known.is_none() {
            if tree.zone(path) == Zone::State {
                os::create_private_folder(&area.host).map_err(CommitError::at(&area.host))?;
            }
            // The tree resolved this path, so any link in it is new.
            if area.host.canonicalize().map_err(CommitError::at(&area.host))? != area.host {
                return Err(CommitError::Conflict { path: area.at.clone() });
            }
            self.volumes.push(Volume::new(area.host.clone()));
        }
        let root = known.unwrap_or(self.volumes.len() - 1);
        self.cell(
            RootedPath { root, path: GuestPath::parse(rest).map_err(|_| protected())? },
            path.clone(),
        )
    }

    fn cell(&mut self, spot: RootedPath, shown: GuestPath) -> Result<&mut Cell, CommitError> {
        let host = self.host(&spot);
        Ok(match self.cells.entry(host) {
            Entry::Occupied(cell) => cell.into_mut(),
            Entry::Vacant(cell) => {
                let was = self.volumes[spot.root].stat(spot.path.as_str());
                let was = was.map_err(CommitError::at(cell.key()))?;
                let now = was.map(|meta| Source::Disk(spot.clone(), meta));
                cell.insert(Cell { spot, shown, was, now })
            }
        })
    }

    fn host(&self, spot: &RootedPath) -> PathBuf {
        self.volumes[spot.root].root().join(spot.path.as_str())
    }

    /// Every entry must end up in a real folder, and no folder may go with anything left in it.
    fn check_folders(&mut self) -> Result<(), CommitError> {
        let parents: Vec<_> = (self.cells.values().filter(|cell| cell.now.is_some()))
            .filter_map(|cell| {
                Some((cell.spot.root, cell.spot.path.parent()?, cell.shown.parent()?))
            })
            .collect();
        for (root, path, shown) in parents {
            let parent = self.cell(RootedPath { root, path }, shown)?;
            if parent.kinds().1 != Some(Kind::Folder) {
                return Err(parent.conflict());
            }
        }
        for (host, cell) in &self.cells {
            if cell.kinds().0 == Some(Kind::Folder) && !cell.stays() {
                let entries = self.volumes[cell.spot.root].list(cell.spot.path.as_str());
                for entry in entries.map_err(CommitError::at(host))? {
                    let (name, _) = entry.map_err(CommitError::at(host))?;
                    if !self.cells.contains_key(&host.join(name)) {
                        return Err(cell.conflict());
                    }
                }
            }
        }
        Ok(())
    }

    fn into_plan(self) -> Plan {
        let replaced = |cell: &Cell| cell.kinds() == (Some(Kind::File), Some(Kind::File));
        let changed = || self.cells.values().filter(|cell| !cell.stays());
        let removals = (changed().rev().filter(|cell| cell.was.is_some() && !replaced(cell)))
            .map(|cell| (self.swap(cell, cell.was), None));
        let arrivals = (changed().filter(|cell| cell.now.is_some()))
            .map(|cell| (self.swap(cell, cell.was.filter(|_| replaced(cell))), cell.now.clone()));
        let (swaps, sources) = removals.chain(arrivals).unzip();
        Plan { roots: self.volumes.iter().map(|v| v.root().to_owned()).collect(), swaps, sources }
    }

    fn swap(&self, cell: &Cell, old: Option<Meta>) -> Swap {
        let stays = |path: &GuestPath| {
            let host = self.host(&RootedPath { root: cell.spot.root, path: path.clone() });
            self.cells.get(&host).is_none_or(Cell::stays)
        };
        let mut above = std::iter::successors(cell.spot.path.parent(), GuestPath::parent);
        Swap {
            spot: cell.spot.clone(),
            shown: cell.shown.clone(),
            spares_folder: above.find(stays).unwrap_or_default(),
            old: old.map(Into::into),
        }
    }
}
