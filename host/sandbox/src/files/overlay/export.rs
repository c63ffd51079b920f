//! Lays a call's view of the files out on disk, as a layer that overlayfs puts over each host
//! folder. It holds what is staged or held, and a whiteout for all that a program must not see.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use paddock_policy::{GuestPath, Marks, Visibility};
use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::Files;
use super::resolve::Found;
use crate::files::fault::Attempt;
use crate::files::lower::LowerFile;
use crate::files::protection::SPARE_PREFIX;
use crate::files::stage::Staged;
use crate::files::tree::Zone;
use crate::files::volume::{self, Kind};
use crate::{Limits, NoAccess};

/// The workspace or one of its mounts.
#[derive(Clone, Debug)]
pub(crate) struct Area {
    pub at: GuestPath,
    pub host: PathBuf,
}

/// What a program was not shown.
#[derive(Clone, Default)]
pub(crate) struct Masks {
    pub(super) all: HashSet<GuestPath>,
    /// Those that the grants alone would have shown.
    pub by_rule: BTreeSet<GuestPath>,
}

/// A file as the call finds it.
pub(crate) struct Exported {
    /// Differs whenever its content may.
    pub version: String,
    /// When it was last written, if it lies on disk.
    pub modified: Option<SystemTime>,
    pub size: u64,
    pub(super) mode: u32,
    pub(super) content: LowerFile,
}

/// The result of [`Files::export`].
#[derive(Default)]
pub(crate) struct Export {
    pub masks: Masks,
    /// The files that are staged or held, for the caller to [write](Exported::write_to).
    pub changed: BTreeSet<GuestPath>,
    /// The paths at which the call has deleted something.
    pub deleted: Vec<GuestPath>,
    /// The other files and folders that are shown, if this is set beforehand.
    pub shown: Option<Vec<GuestPath>>,
    /// What is hidden because it has no guest path, by its folder and name.
    pub(super) misnamed: BTreeSet<(GuestPath, OsString)>,
}

impl Files {
    /// Takes the state away for work on another thread, and leaves a view of nothing.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(None, Arc::new(NoAccess), &Limits::default(), true, None))
    }

    /// The workspace, and then each mount that the guest can see.
    pub(crate) fn areas(&self) -> Vec<Area> {
        let is_shown = |at: &GuestPath| {
            self.tree.zone(at) == Zone::Shared
                && (at.is_root() || self.visibility_of(at) != Visibility::Hidden)
        };
        let areas = self.tree.areas().iter().filter(|area| is_shown(&area.at));
        areas.map(|area| Area { at: area.at.clone(), host: area.host.clone() }).collect()
    }

    /// The host paths that a program may see only through its layers, or not at all.
    pub(crate) fn guarded_host_paths(&self) -> Vec<PathBuf> {
        let areas = self.tree.areas().iter().map(|area| &area.host);
        self.protection.sealed().iter().chain(areas).cloned().collect()
    }

    /// Whether a name can be reached by other spellings, which a whiteout would not cover.
    pub(crate) fn folds_names(&self) -> bool {
        self.tree.folds_names()
    }

    pub(crate) fn marks(&self) -> Marks {
        self.guard.marks()
    }

    /// The rest of `path`, if it is in scratch space.
    pub(crate) fn in_scratch<'a>(&self, path: &'a GuestPath) -> Option<&'a str> {
        path.below(&self.tree.scratch()?)
    }

    /// Makes the folders and whiteouts of the `layer` of `area`, and adds the rest to `export`.
    pub(crate) fn export(
        &mut self,
        area: &Area,
        layer: &Path,
        export: &mut Export,
    ) -> io::Result<()> {
        self.lower.forget_folders();
        let checks_links = self.protection.has_hard_links(layer);
        let mut ahead = vec![area.at.clone()];
        while let Some(folder) = ahead.pop() {
            let place = layer.join(folder.below(&area.at).unwrap_or_default());
            export.shown.iter_mut().for_each(|shown| shown.push(folder.clone()));
            let mut walk = Walk { place: &place, checks_links, export, ahead: &mut ahead };
            match self.entries_to_export(&folder) {
                Ok(entries) => self.export_folder(&folder, entries, &mut walk)?,
                Err(error) if folder == area.at => return Err(error),
                // What cannot be listed cannot be judged, though it might be opened by its name.
                Err(_) => {
                    let _ = fs::remove_dir(&place);
                    whiteout(&place)?;
                    export.masks.all.insert(folder);
                }
            }
        }
        Ok(())
    }

    fn entries_to_export(&mut self, folder: &GuestPath) -> io::Result<Vec<(OsString, Kind)>> {
        self.entries_on_disk(folder)?.into_iter().flatten().collect()
    }

    fn export_folder(
        &mut self,
        folder: &GuestPath,
        entries: Vec<(OsString, Kind)>,
        walk: &mut Walk<'_>,
    ) -> io::Result<()> {
        let held = self.tree.held().and_then(|held| held.entries(folder)).into_iter().flatten();
        let staged = self.stage.entries(folder).map(|(name, _)| name);
        let mut covered: BTreeSet<_> = held.map(|(name, _)| name).chain(staged).cloned().collect();
        let mounts = self.tree.areas().iter().filter(|_| folder.is_root());
        covered.extend(mounts.filter_map(|area| area.at.file_name()).map(str::to_owned));
        let may_be_sealed = self.protection.lies_below(folder);

        for (name, kind) in entries {
            let Some(path) = name.to_str().and_then(|name| folder.join(name).ok()) else {
                walk.whiteout(&name)?;
                walk.export.misnamed.insert((folder.clone(), name));
                continue;
            };
            let name = path.file_name().unwrap_or_default();
            if covered.contains(name) {
                continue;
            }
            let is_sealed = name.starts_with(SPARE_PREFIX)
                || (may_be_sealed && self.protection.seals(&path))
                || (walk.checks_links && self.look_up(&path, Attempt::Read).is_err());
            if is_sealed || !self.shows(&path, kind, &mut walk.export.masks) {
                walk.mask(path)?;
            } else if kind == Kind::Folder {
                walk.ahead.push(path);
            } else if let Some(shown) = &mut walk.export.shown {
                shown.push(path);
            }
        }

        for path in covered.iter().flat_map(|name| folder.join(name)) {
            let name = path.file_name().unwrap_or_default();
            let kind = match self.look_up(&path, Attempt::Read) {
                _ if self.tree.zone(&path) != Zone::Shared || self.protection.seals(&path) => None,
                Ok(Found::Nothing) => {
                    walk.whiteout(name.as_ref())?;
                    walk.export.deleted.push(path);
                    continue;
                }
                Ok(Found::Folder { .. }) => Some(Kind::Folder),
                Ok(Found::File(_) | Found::Disk(_)) => Some(Kind::File),
                Err(_) => None,
            };
            match kind.filter(|kind| self.shows(&path, *kind, &mut walk.export.masks)) {
                None => walk.mask(path)?,
                Some(Kind::Folder) => {
                    fs::create_dir_all(walk.place.join(name))?;
                    walk.ahead.extend((!self.tree.is_anchor(&path)).then_some(path));
                }
                Some(_) => drop(walk.export.changed.insert(path)),
            }
        }
        Ok(())
    }

    fn shows(&self, path: &GuestPath, kind: Kind, masks: &mut Masks) -> bool {
        let is_folder = kind == Kind::Folder;
        let is_visible = kind != Kind::Special
            && self.tree.zone(path) == Zone::Shared
            && match self.guard.visibility(path) {
                Visibility::Granted => true,
                Visibility::Passage => is_folder,
                Visibility::Hidden => false,
            };
        let is_shown = is_visible && self.guard.shows_program(path, is_folder);
        if is_visible && !is_shown {
            masks.by_rule.insert(path.clone());
        }
        is_shown
    }

    /// Whether the call finds a folder at `path`.
    pub(crate) fn has_folder(&mut self, path: &GuestPath) -> bool {
        matches!(self.look_up(path, Attempt::Read), Ok(Found::Folder { .. }))
    }

    /// The regular file that the call finds at `path`. Asks the guard nothing.
    pub(crate) fn exported(&mut self, path: &GuestPath) -> Option<Exported> {
        let (origin, written) = match self.look_up(path, Attempt::Read).ok()? {
            Found::File(inode) => {
                (inode.origin.as_ref().map(|it| it.path.clone()), inode.written())
            }
            Found::Disk(meta) if meta.kind == Kind::File => (Some(path.clone()), None),
            _ => return None,
        };
        let opened = origin.and_then(|origin| {
            let (file, meta) = self.lower.open(&origin).ok()?;
            Some((file, meta, self.lower.mode(&origin, &meta)))
        });
        let mode = opened.as_ref().and_then(|(.., mode)| *mode).unwrap_or(0o644) & 0o777;
        let content = match (written, opened) {
            (Some(bytes), _) => bytes.into(),
            (None, Some((LowerFile::Held(content), ..))) => content,
            (None, Some((content, meta, _))) => {
                let version = format!("{} {} {:?}", meta.inode, meta.size, meta.changed);
                let (seconds, nanoseconds) = meta.modified;
                let since = Duration::new(seconds.try_into().unwrap_or(0), nanoseconds as u32);
                let modified = SystemTime::UNIX_EPOCH.checked_add(since);
                return Some(Exported { version, modified, size: meta.size, mode, content });
            }
            (None, None) => return None,
        };
        let version = volume::digest(content.bytes()).ok()?;
        Some(Exported {
            version,
            modified: None,
            size: content.size(),
            mode,
            content: LowerFile::Held(content),
        })
    }

    /// Copies the scratch space into `tmp`.
    pub(crate) fn export_scratch(&mut self, tmp: &Path) -> io::Result<()> {
        let mut ahead = Vec::from_iter(self.tree.scratch());
        while let Some(folder) = ahead.pop() {
            let entries: Vec<_> = (self.stage.entries(&folder))
                .filter_map(|(name, staged)| Some((folder.join(name).ok()?, staged.clone())))
                .collect();
            for (path, staged) in entries {
                let place = tmp.join(self.in_scratch(&path).unwrap_or_default());
                if let Staged::Folder { .. } = staged {
                    fs::create_dir(place)?;
                    ahead.push(path);
                } else if let Some(file) = self.exported(&path) {
                    file.write_to(&place, SystemTime::now())?;
                }
            }
        }
        Ok(())
    }
}

impl Export {
    /// One that notes all that is shown.
    pub(crate) fn listing() -> Self {
        Self { shown: Some(Vec::new()), ..Self::default() }
    }
}

impl Masks {
    /// Whether `path`, or a folder above it, was kept from the program.
    pub(crate) fn covers(&self, path: &GuestPath) -> bool {
        std::iter::successors(Some(path.clone()), GuestPath::parent)
            .any(|it| self.all.contains(&it))
    }
}

impl Exported {
    /// Its first `limit` bytes.
    pub(crate) fn read(self, limit: u64) -> io::Result<Vec<u8>> {
        self.content.read(limit)
    }

    /// Creates a copy at `place`.
    pub(crate) fn write_to(self, place: &Path, modified: SystemTime) -> io::Result<()> {
        place.parent().map(fs::create_dir_all).transpose()?;
        let mut copy = File::create_new(place)?;
        match self.content {
            LowerFile::Disk(mut file) => io::copy(&mut file, &mut copy).map(drop)?,
            LowerFile::Held(content) => copy.write_all(content.bytes())?,
        }
        copy.set_permissions(Permissions::from_mode(self.mode))?;
        copy.set_modified(modified)
    }
}

/// One folder of a layer in the making.
struct Walk<'a> {
    place: &'a Path,
    checks_links: bool,
    export: &'a mut Export,
    ahead: &'a mut Vec<GuestPath>,
}

impl Walk<'_> {
    fn whiteout(&self, name: &OsStr) -> io::Result<()> {
        whiteout(&self.place.join(name))
    }

    fn mask(&mut self, path: GuestPath) -> io::Result<()> {
        self.whiteout(path.file_name().unwrap_or_default().as_ref())?;
        self.export.masks.all.insert(path);
        Ok(())
    }
}

/// Makes the entry of a layer by which overlayfs hides that name in all the layers below.
pub(crate) fn whiteout(place: &Path) -> io::Result<()> {
    let make = || mknodat(CWD, place, FileType::CharacterDevice, Mode::empty(), 0);
    if make().is_err() {
        place.parent().map(fs::create_dir_all).transpose()?;
        make()?;
    }
    Ok(())
}
