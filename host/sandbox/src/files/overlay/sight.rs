//! All that a program was shown, by which it is known whether one that still runs can serve
//! another call. Its layers are fixed once it has started, so it can only if nothing has changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;

use paddock_policy::GuestPath;

use super::Files;
use super::export::{Area, Export};
use super::import::Left;
use super::resolve::Found;
use crate::files::fault::Attempt;
use crate::files::volume::{Meta, Time};

/// What was shown and hidden at one moment.
#[derive(Default)]
pub(crate) struct Sight {
    entries: HashMap<GuestPath, Seen>,
    misnamed: BTreeSet<(GuestPath, OsString)>,
}

#[derive(PartialEq)]
enum Seen {
    Hidden,
    /// With the time of its last change on disk, which tells of an entry that came and went.
    Folder(Option<Time>),
    OnDisk(Meta),
    /// By the hash of its content.
    Staged(Option<String>),
}

impl Sight {
    /// `export` is a [listing](Export::listing) of `areas`.
    pub(crate) fn of(files: &mut Files, areas: &[Area], export: &mut Export) -> Self {
        let folder_time = |path: &GuestPath| {
            let on_disk = |area: &Area| Some(area.host.join(path.below(&area.at)?));
            let meta = fs::symlink_metadata(areas.iter().rev().find_map(on_disk)?).ok()?;
            Some((meta.ctime(), meta.ctime_nsec()))
        };
        let mut entries = HashMap::new();
        for path in export.shown.take().into_iter().flatten() {
            let seen = match files.look_up(&path, Attempt::Read) {
                Ok(Found::Disk(meta)) => Seen::OnDisk(meta),
                _ => Seen::Folder(folder_time(&path)),
            };
            entries.insert(path, seen);
        }
        for path in &export.changed {
            entries.insert(path.clone(), Seen::Staged(files.exported(path).map(|it| it.version)));
        }
        entries.extend(export.masks.all.iter().map(|path| (path.clone(), Seen::Hidden)));
        Self { entries, misnamed: std::mem::take(&mut export.misnamed) }
    }

    /// Whether a program that was shown this, and has `written` over it, finds what is shown `now`.
    pub(crate) fn matches(
        &self,
        written: &[(GuestPath, Left)],
        now: &Self,
        files: &mut Files,
    ) -> bool {
        let own: HashSet<_> = written.iter().map(|(path, _)| path).collect();
        let replaces = |(_, left): &&(_, Left)| !matches!(left, Left::Folder { opaque: false, .. });
        let replaced: HashSet<_> = written.iter().filter(replaces).map(|(path, _)| path).collect();
        let is_own = |path: &GuestPath| own.contains(path) || (path.is_root() && !own.is_empty());
        let is_gone = |path: &GuestPath| {
            !replaced.is_empty()
                && std::iter::successors(path.parent(), GuestPath::parent)
                    .any(|it| replaced.contains(&it))
        };
        let has_landed = |(path, left): &(GuestPath, Left)| match (left, now.entries.get(path)) {
            (Left::Deleted, None) | (Left::Folder { .. }, Some(Seen::Folder(_))) => true,
            (Left::File { .. }, Some(Seen::OnDisk(_) | Seen::Staged(_))) => {
                files.is_as_left(path, left)
            }
            _ => false,
        };
        let kept = self.entries.iter().filter(|(path, _)| !is_own(path) && !is_gone(path));
        let kept: Vec<_> = kept.collect();
        self.misnamed == now.misnamed
            && kept.len() == now.entries.keys().filter(|path| !is_own(path)).count()
            && kept.into_iter().all(|(path, seen)| now.entries.get(path) == Some(seen))
            && written.iter().all(has_landed)
    }
}
