//! From the guest's spelling of a path to what lies there, judging every name on the way.

use std::sync::Arc;

use paddock_policy::{GuestPath, PathError, Visibility};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Files;
use crate::files::fault::{Attempt, Fault};
use crate::files::host_path::{self, MAX_LINKS};
use crate::files::inode::Inode;
use crate::files::stage::Staged;
use crate::files::tree::Zone;
use crate::files::volume::{Kind, Meta};

pub(super) const SEALED: &str = "it is one of Paddock's own files, which no plugin may see";

/// The longest name that common filesystems store, in bytes.
const MAX_NAME: usize = 255;
/// The most characters of an invalid path that are reported.
const MAX_QUOTED: usize = 200;

/// How a refusal is reported: [`Attempt::Read`] or [`Attempt::Write`].
pub(super) type Intent = fn(GuestPath) -> Attempt;

/// A path as the guest gave it.
#[derive(Clone, Copy)]
pub(in crate::files) struct Target<'a> {
    /// The folder that `text` starts from.
    pub(in crate::files) base: &'a GuestPath,
    pub(in crate::files) text: &'a str,
    /// Whether a link at its end is followed.
    pub(in crate::files) follow: bool,
}

impl Target<'_> {
    pub(super) fn wants_folder(&self) -> bool {
        self.text.ends_with('/') || self.text.ends_with("/.")
    }

    pub(in crate::files) fn path(&self) -> Result<GuestPath, Fault> {
        if self.text.is_empty() {
            return Err(ErrorCode::NoEntry.into());
        }
        let base = if self.text.starts_with('/') { &GuestPath::root() } else { self.base };
        let path = base.join(self.text).map_err(|error| match error {
            PathError::TooLong => ErrorCode::NameTooLong.into(),
            _ => Attempt::Other(format!("reach {:.MAX_QUOTED$}", self.text))
                .forbidden(&error.to_string()),
        })?;
        if path.segments().any(|name| name.len() > MAX_NAME) {
            return Err(ErrorCode::NameTooLong.into());
        }
        Ok(path)
    }
}

/// What lies at a path.
pub(super) enum Found {
    Nothing,
    Folder {
        mode: Option<u32>,
    },
    /// A file in the stage.
    File(Arc<Inode>),
    /// Anything but a folder that the guest has not touched.
    Disk(Meta),
}

/// A path with no link on the way to it, which the guest may know about.
pub(super) struct Place {
    pub(super) path: GuestPath,
    /// The guest's own spelling, if a link led from there to `path`.
    pub(super) alias: Option<GuestPath>,
    pub(super) found: Found,
}

impl Place {
    pub(super) fn names(&self) -> impl Iterator<Item = &GuestPath> {
        self.alias.iter().chain([&self.path])
    }
}

impl Files {
    pub(super) fn resolve(&mut self, target: Target<'_>, intent: Intent) -> Result<Place, Fault> {
        self.resolve_with(target, intent, |_| false)
    }

    /// A passage that is missing looks hidden, unless the guest `may_create` it.
    pub(super) fn resolve_with(
        &mut self,
        target: Target<'_>,
        intent: Intent,
        may_create: impl Fn(&GuestPath) -> bool,
    ) -> Result<Place, Fault> {
        let mut path = target.path()?;
        let mut alias = None;
        // The first name that is visible only if it turns out to be a folder.
        let mut passage = None;
        for _ in 0..MAX_LINKS {
            if self.judge_sight(&path, intent)? == Visibility::Passage {
                passage.get_or_insert_with(|| path.clone());
            }
            let step = self.descend(&path, target.follow || target.wants_folder(), intent);
            let missing = matches!(
                step,
                Ok(Step::End(Found::Nothing)) | Err(Fault::Plain(ErrorCode::NoEntry))
            );
            match (step, passage.as_ref().filter(|passage| !(missing && may_create(passage)))) {
                (Ok(Step::Link(next)), _) => {
                    alias.get_or_insert(std::mem::replace(&mut path, next));
                }
                (Ok(Step::End(found @ Found::Folder { .. })), _) => {
                    return Ok(Place { path, alias, found });
                }
                (_, Some(passage)) => return Err(intent(passage.clone()).ungranted()),
                (Ok(Step::End(Found::File(_) | Found::Disk(_))), _) if target.wants_folder() => {
                    return Err(ErrorCode::NotDirectory.into());
                }
                (Ok(Step::End(found)), _) => return Ok(Place { path, alias, found }),
                (Err(fault), _) => return Err(fault),
            }
        }
        Err(ErrorCode::Loop.into())
    }

    /// Walks down `path` to its end or its first link.
    fn descend(&mut self, path: &GuestPath, follow: bool, intent: Intent) -> Result<Step, Fault> {
        let parent = path.parent().unwrap_or_default();
        if !self.is_known_folder(&parent) {
            let mut reached = GuestPath::root();
            for name in parent.segments() {
                reached = reached.join(name).map_err(|_| ErrorCode::NameTooLong)?;
                match self.look_up(&reached, intent)? {
                    Found::Folder { .. } => {}
                    Found::Disk(Meta { kind: Kind::Link, .. }) => {
                        return self.follow(&reached, path, intent).map(Step::Link);
                    }
                    Found::Nothing => return Err(ErrorCode::NoEntry.into()),
                    // "Not a folder" would give a hidden file away.
                    _ if self.visibility_of(&reached) != Visibility::Granted => {
                        return Err(ErrorCode::NoEntry.into());
                    }
                    _ => return Err(ErrorCode::NotDirectory.into()),
                }
            }
        }
        match self.look_up(path, intent)? {
            Found::Disk(Meta { kind: Kind::Link, .. }) if follow => {
                self.follow(path, path, intent).map(Step::Link)
            }
            found => Ok(Step::End(found)),
        }
    }

    /// Spares the walk from the root, which most paths of a busy guest would repeat.
    fn is_known_folder(&mut self, path: &GuestPath) -> bool {
        match self.stage.get(path) {
            Some(staged) => matches!(staged, Staged::Folder { .. }),
            None => !self.tree.folds_names() && self.lower.knows_folder(path),
        }
    }

    /// Respells `path`, which leads through `link`. Nothing is opened here: the result is judged
    /// and walked like any other path, so it does not matter if the link changes meanwhile.
    pub(super) fn follow(
        &self,
        link: &GuestPath,
        path: &GuestPath,
        intent: Intent,
    ) -> Result<GuestPath, Fault> {
        let leaves = || {
            intent(link.clone())
                .forbidden("it is a link that leaves the workspace; add its target under `mounts`")
        };
        let host = self.tree.host_path(link).filter(|_| self.tree.zone(link) == Zone::Shared);
        let host = host_path::Resolver::default()
            .resolve(&host.ok_or_else(leaves)?)
            .ok_or(ErrorCode::Loop)?;
        let own_area = |path| self.tree.locate(path).map(|(area, _)| &area.at);
        let targets: Vec<_> = self.tree.guest_paths(&host).collect();
        let target = targets.iter().min_by_key(|target| own_area(target) != own_area(link));
        let rest = path.below(link).unwrap_or_default();
        Ok(target.ok_or_else(leaves)?.join(rest).map_err(|_| ErrorCode::NameTooLong)?)
    }

    /// What the stage or else the disk has at exactly `path`. Asks the guard nothing.
    pub(super) fn look_up(&mut self, path: &GuestPath, intent: Intent) -> Result<Found, Fault> {
        match self.stage.get(path) {
            Some(Staged::Gone) => return Ok(Found::Nothing),
            Some(Staged::File(inode)) => return Ok(Found::File(Arc::clone(inode))),
            Some(&Staged::Folder { mode }) => return Ok(Found::Folder { mode }),
            None if self.tree.is_anchor(path) => return Ok(Found::Folder { mode: None }),
            None => {}
        }
        let meta = self.lower.stat(path)?;
        if !self.read_only && self.tree.zone(path) != Zone::Scratch {
            self.first_seen.note(path, meta.as_ref());
        }
        let Some(meta) = meta else { return Ok(Found::Nothing) };
        // Patterns match one spelling, so no other may reach the file.
        if self.tree.folds_names() && !self.lower.spells(path)? {
            return Err(intent(path.clone()).forbidden("its name is spelled differently on disk"));
        }
        match meta.kind {
            Kind::Folder => Ok(Found::Folder { mode: self.lower.mode(path, &meta) }),
            _ if self.protection.seals_file(path, &meta) => {
                Err(intent(path.clone()).forbidden(SEALED))
            }
            _ => Ok(Found::Disk(meta)),
        }
    }
}

enum Step {
    End(Found),
    Link(GuestPath),
}
