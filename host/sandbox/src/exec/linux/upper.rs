//! Reads an upper layer, in which overlayfs has put a program's writes, and clears it of all that
//! does not stay in the cache.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use paddock_policy::GuestPath;
use rustix::fs::{lgetxattr, lremovexattr};

use super::cache::Cache;
use super::folders::open_up;
use crate::files::import::Left;

/// Marks a folder that was made where another had been deleted.
pub(super) const OPAQUE: &str = "user.overlay.opaque";

/// What one or more layers hold.
#[derive(Default)]
pub(super) struct Scan {
    /// Each folder comes before its entries.
    pub changes: Vec<(GuestPath, Left)>,
    /// The ignored paths, without what lies in them, and where each lies.
    pub kept: Vec<(GuestPath, PathBuf)>,
    /// Whether there was a name that is not UTF-8, or a path that is too long.
    pub has_misnamed: bool,
    /// Whether it stopped early, at more entries than were allowed.
    pub is_partial: bool,
    folders: Vec<(GuestPath, PathBuf)>,
    others: Vec<PathBuf>,
}

impl Scan {
    /// Adds the layer `upper`, which stands for the folder `at`, up to `most` entries in all.
    pub(super) fn add(
        &mut self,
        upper: &Path,
        at: &GuestPath,
        most: usize,
        mut is_ignored: impl FnMut(&GuestPath, &Path, bool) -> bool,
    ) -> io::Result<()> {
        open_up(upper)?;
        let mut ahead = vec![(upper.to_owned(), at.clone(), false)];
        while let Some((folder, at, is_in_opaque)) = ahead.pop() {
            for entry in fs::read_dir(folder)? {
                if self.folders.len() + self.others.len() + self.kept.len() >= most {
                    self.is_partial = true;
                    return Ok(());
                }
                let entry = entry?;
                let (host, meta) = (entry.path(), entry.metadata()?);
                let Some(path) = entry.file_name().to_str().and_then(|name| at.join(name).ok())
                else {
                    self.has_misnamed = true;
                    self.others.push(host);
                    continue;
                };
                // What a whiteout stands for is not known, and `target/` matches only a folder.
                let is_gone = is_whiteout(&meta);
                if is_ignored(&path, &host, meta.is_dir())
                    || (is_gone && is_ignored(&path, &host, true))
                {
                    self.kept.push((path, host));
                } else if meta.is_dir() {
                    open_up(&host)?;
                    let opaque = is_in_opaque || lgetxattr(&host, OPAQUE, &mut [0; 1]).is_ok();
                    let empty = fs::read_dir(&host)?.next().is_none();
                    self.changes.push((path.clone(), Left::Folder { opaque, empty }));
                    self.folders.push((path.clone(), host.clone()));
                    ahead.push((host, path, opaque));
                } else {
                    self.changes.push((path, describe(&host, &meta)?));
                    self.others.push(host);
                }
            }
        }
        Ok(())
    }

    /// Deletes all but the ignored paths and the folders above them. A folder goes with all that
    /// is in it if the call `has_file` in its place.
    pub(super) fn sweep(
        &self,
        cache: &Cache,
        mut has_file: impl FnMut(&GuestPath) -> bool,
    ) -> io::Result<()> {
        self.others.iter().try_for_each(|host| cache.remove(host))?;
        for (path, host) in self.folders.iter().rev() {
            if has_file(path) {
                cache.remove(host)?;
            } else if fs::remove_dir(host).is_err() && lgetxattr(host, OPAQUE, &mut [0; 1]).is_ok()
            {
                lremovexattr(host, OPAQUE)?;
            }
        }
        Ok(())
    }
}

fn is_whiteout(meta: &Metadata) -> bool {
    meta.file_type().is_char_device() && meta.rdev() == 0
}

fn describe(host: &Path, meta: &Metadata) -> io::Result<Left> {
    Ok(if meta.is_file() {
        if meta.mode() & 0o400 == 0 {
            fs::set_permissions(host, Permissions::from_mode(0o600))?;
        }
        Left::File { host: host.to_owned(), size: meta.len(), mode: meta.mode() }
    } else if is_whiteout(meta) {
        Left::Deleted
    } else if meta.is_symlink() {
        Left::Other("a link")
    } else {
        Left::Other("a FIFO or a socket")
    })
}

/// Deletes from `upper` whatever would cover the path `rest` of a layer below. Follows no link.
pub(super) fn uncover(cache: &Cache, upper: &Path, rest: &str) -> io::Result<()> {
    let mut host = upper.to_owned();
    for name in rest.split('/') {
        host.push(name);
        let is_plain_folder = fs::symlink_metadata(&host).is_ok_and(|meta| meta.is_dir())
            && lgetxattr(&host, OPAQUE, &mut [0; 1]).is_err();
        if !is_plain_folder {
            break;
        }
    }
    cache.remove(&host)
}
