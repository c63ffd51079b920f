//! Stages what a program wrote, by the same operations and rules as the guest's own writes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use futures::executor::block_on;
use paddock_policy::GuestPath;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::export::Masks;
use super::judge::NOT_PLAIN;
use super::resolve::Found;
use super::{Files, Handle, Opening, Target};
use crate::Refusal;
use crate::files::fault::{Attempt, Fault};
use crate::files::tree::Zone;
use crate::files::volume::{Kind, Time};

/// The bits that make a file a program.
const EXECUTABLE: u32 = 0o6111;

/// What a program left at a path.
#[derive(Clone, Debug)]
pub(crate) enum Left {
    File {
        host: PathBuf,
        size: u64,
        mode: u32,
    },
    /// One that is `opaque` took the place of all that was there.
    Folder {
        opaque: bool,
        empty: bool,
    },
    Deleted,
    /// Something that cannot be staged, such as "a link".
    Other(&'static str),
}

/// Why none of a program's writes can be kept.
#[derive(Debug)]
pub(crate) enum ImportError {
    /// Someone else changed this path while the program ran.
    Conflict(GuestPath),
    /// They pass a quota of the call.
    Quota(String),
}

/// Stages the changes of one program.
pub(crate) struct Import<'a> {
    files: &'a mut Files,
    masks: &'a Masks,
    /// When the program started, by the filesystem's clock.
    started: Time,
    notes: Vec<String>,
}

impl<'a> Import<'a> {
    pub(crate) fn new(files: &'a mut Files, masks: &'a Masks, started: (i64, i64)) -> Self {
        files.lower.forget_folders();
        Self { files, masks, started, notes: Vec::new() }
    }

    /// Takes `changes` with each folder before its entries, and says which were refused. Unless
    /// they are `all` that the program wrote, nothing is deleted.
    pub(crate) fn stage(
        mut self,
        changes: &[(GuestPath, Left)],
        all: bool,
    ) -> Result<Vec<String>, ImportError> {
        let (mut accepted, mut is_whole) = (Vec::new(), all);
        for change @ (path, left) in changes {
            let judged = self.judge(path, left);
            if self.settle(path, judged)? {
                accepted.extend((!self.is_unseen(path)).then_some(change));
            } else {
                is_whole = false;
            }
        }
        let stale = self.replaced(changes, &accepted);
        if is_whole {
            stale.iter().try_for_each(|path| self.delete(path))?;
        } else if let Some(path) = stale.first() {
            // The deletion and the refused write may be the halves of a move.
            self.notes
                .push(format!("nothing was deleted, not {path} either, as a write was refused"));
        }
        for (path, left) in accepted {
            let staged = match left {
                Left::File { host, size, mode } => {
                    self.note_mode(path, *mode);
                    if self.files.is_as_left(path, left) {
                        continue;
                    }
                    self.check_unchanged(path)?;
                    self.files.write_file(path, host, *size)
                }
                Left::Folder { empty: true, .. } => self.files.create_folders(path),
                _ => Ok(()),
            };
            self.settle(path, staged)?;
        }
        Ok(self.notes)
    }

    /// Whether the program was kept from what lies at `path`, and so wrote there blindly.
    fn is_unseen(&self, path: &GuestPath) -> bool {
        self.masks.covers(path) || self.files.tree.zone(path) != Zone::Shared
    }

    /// Says beforehand whether a change will be refused.
    fn judge(&mut self, path: &GuestPath, left: &Left) -> Result<(), Fault> {
        let attempt = Attempt::Write(path.clone());
        match left {
            Left::Folder { empty: false, .. } | Left::Deleted => Ok(()),
            _ if self.is_unseen(path) => Err(attempt.ungranted()),
            Left::Folder { .. } => Ok(()),
            Left::Other(what) => Err(attempt
                .forbidden(&format!("it is {what}, and only files and folders can be written"))),
            Left::File { .. } if self.files.is_as_left(path, left) => Ok(()),
            Left::File { .. } => self.files.may_write(path),
        }
    }

    /// What the call finds and the program has deleted, or replaced by another kind of entry.
    fn replaced(
        &mut self,
        changes: &[(GuestPath, Left)],
        accepted: &[&(GuestPath, Left)],
    ) -> Vec<GuestPath> {
        let left: HashSet<_> = changes.iter().map(|(path, _)| path).collect();
        let mut stale = Vec::new();
        for (path, entry) in accepted {
            match (entry, self.files.has_folder(path)) {
                (Left::Deleted, _) | (Left::File { .. }, true) => stale.push(path.clone()),
                (Left::Folder { .. }, false) if self.files.exported(path).is_some() => {
                    stale.push(path.clone());
                }
                (Left::Folder { opaque: true, .. }, true) => {
                    stale.extend(
                        self.shown_entries(path).into_iter().filter(|it| !left.contains(it)),
                    );
                }
                _ => {}
            }
        }
        stale
    }

    fn shown_entries(&mut self, folder: &GuestPath) -> Vec<GuestPath> {
        let entries = self.files.visible_entries(folder).map(|listing| listing.entries);
        entries.unwrap_or_default().into_keys().filter(|it| !self.masks.covers(it)).collect()
    }

    /// Deletes as much of `path` as the program saw. A path has at most 128 names.
    fn delete(&mut self, path: &GuestPath) -> Result<(), ImportError> {
        let root = &GuestPath::root();
        let target = Target { base: root, text: path.as_str(), follow: false };
        let deleted = match self.files.look_up(path, Attempt::Write) {
            _ if self.masks.covers(path) => Ok(()),
            Ok(Found::Nothing) => Ok(()),
            Ok(Found::Folder { .. }) => {
                self.shown_entries(path).iter().try_for_each(|inner| self.delete(inner))?;
                self.files.remove_folder(target)
            }
            _ => {
                self.check_unchanged(path)?;
                self.files.remove_file(target)
            }
        };
        self.settle(path, deleted).map(drop)
    }

    fn check_unchanged(&mut self, path: &GuestPath) -> Result<(), ImportError> {
        let is_held = self.files.tree.held().is_some_and(|held| held.covers(path));
        match self.files.look_up(path, Attempt::Write) {
            Ok(Found::Disk(meta)) if !is_held && meta.changed > self.started => {
                Err(ImportError::Conflict(path.clone()))
            }
            _ => Ok(()),
        }
    }

    fn note_mode(&mut self, path: &GuestPath, mode: u32) {
        let was_executable = self.files.exported(path).is_some_and(|it| it.mode & EXECUTABLE != 0);
        if was_executable != (mode & EXECUTABLE != 0) || mode & 0o6000 != 0 {
            self.notes.push(format!(
                "the permission bits of {path} were not changed: a program cannot set them"
            ));
        }
    }

    /// Reports a refusal, and says whether there was none.
    fn settle(&mut self, path: &GuestPath, result: Result<(), Fault>) -> Result<bool, ImportError> {
        let Err(fault) = result else { return Ok(true) };
        let why = match &fault {
            Fault::Refused(_, Refusal::Sandbox(reason), ErrorCode::Quota) => {
                return Err(ImportError::Quota(reason.clone()));
            }
            Fault::Refused(_, Refusal::Sandbox(reason), _) => reason.clone(),
            Fault::Refused(..) => "it is hidden, or outside the plugin's `write` grants".to_owned(),
            other => other.to_string(),
        };
        let _ = self.files.reporter.settle(fault);
        self.notes.push(format!("the change to {path} was not kept: {why}"));
        Ok(false)
    }
}

impl Files {
    /// Adds the files that a program left in its `/tmp` to the scratch space. Says if they all fit.
    pub(crate) fn import_scratch(&mut self, changes: &[(GuestPath, Left)]) -> bool {
        let Some(scratch) = self.tree.scratch() else { return true };
        changes.iter().all(|(path, left)| match (scratch.join(path.as_str()), left) {
            (Ok(path), Left::File { host, size, .. }) => {
                self.is_as_left(&path, left) || self.write_file(&path, host, *size).is_ok()
            }
            _ => true,
        })
    }

    /// Whether the call finds the same content already, as after a program has only touched it.
    pub(super) fn is_as_left(&mut self, path: &GuestPath, left: &Left) -> bool {
        let Left::File { host, size, .. } = left else { return false };
        self.judge_sight(path, Attempt::Write).is_ok()
            && self.quota.kept.check(*size).is_ok()
            && self.exported(path).filter(|file| file.size == *size).is_some_and(|file| {
                file.read(*size).is_ok_and(|known| fs::read(host).is_ok_and(|new| new == known))
            })
    }

    fn may_write(&mut self, path: &GuestPath) -> Result<(), Fault> {
        self.judge_sight(path, Attempt::Write)?;
        self.judge_write(path)?;
        // A link that the program has replaced by a folder would lead the write elsewhere.
        for folder in std::iter::successors(path.parent(), GuestPath::parent) {
            if let Found::Disk(meta) = self.look_up(&folder, Attempt::Write)?
                && meta.kind != Kind::File
            {
                return Err(Attempt::Write(path.clone()).forbidden(NOT_PLAIN));
            }
        }
        match self.look_up(path, Attempt::Write)? {
            Found::Disk(meta) if meta.kind == Kind::File => Ok(self.lower.check_writable(path)?),
            Found::Disk(_) => Err(Attempt::Write(path.clone()).forbidden(NOT_PLAIN)),
            _ => Ok(()),
        }
    }

    fn write_file(&mut self, path: &GuestPath, host: &Path, size: u64) -> Result<(), Fault> {
        self.quota.written.check(size).map_err(|over| over.by(Attempt::Write(path.clone())))?;
        let bytes = fs::read(host)?;
        self.create_folders(&path.parent().unwrap_or_default())?;
        let target = Target { base: &GuestPath::root(), text: path.as_str(), follow: false };
        let how = Opening { write: true, create: true, truncate: true, ..Opening::default() };
        // Emptying a file puts no read to the guard, so there is nothing to wait for.
        match block_on(self.open(target, how))? {
            Handle::File(file) => file.write(0, &bytes),
            Handle::Folder { .. } => Err(ErrorCode::IsDirectory.into()),
        }
    }

    fn create_folders(&mut self, path: &GuestPath) -> Result<(), Fault> {
        let chain: Vec<_> = std::iter::successors(Some(path.clone()), GuestPath::parent).collect();
        for folder in chain.iter().rev() {
            if !self.has_folder(folder) {
                self.create_folder(Target {
                    base: &GuestPath::root(),
                    text: folder.as_str(),
                    follow: false,
                })?;
            }
        }
        Ok(())
    }
}
