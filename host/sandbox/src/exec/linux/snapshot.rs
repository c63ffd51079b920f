//! Reads an upper layer while its program runs on, and may swap any entry for a link meanwhile.
//!
//! So each entry is opened from its folder's descriptor with no link followed, and each file is
//! copied out of the program's reach before anything else looks at it.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use paddock_policy::GuestPath;
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, fgetxattr, openat, statat};

use super::upper::{OPAQUE, Scan};
use crate::Limits;
use crate::files::export::Area;
use crate::files::import::Left;

const OPEN: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

/// A scan in the making.
pub(super) struct Snapshot<'a> {
    pub scan: Scan,
    /// An empty folder.
    copies: &'a Path,
    entries_left: usize,
    write_mb: u32,
    copied: u64,
}

impl<'a> Snapshot<'a> {
    pub(super) fn new(copies: &'a Path, limits: &Limits) -> Self {
        let (entries_left, write_mb) = (limits.files as usize, limits.write_mb);
        Self { scan: Scan::default(), copies, entries_left, write_mb, copied: 0 }
    }

    /// Adds the layer `upper`, which stands for the folder `at`.
    pub(super) fn add(&mut self, upper: &Path, at: &GuestPath) -> io::Result<()> {
        self.add_folder(File::open(upper)?.as_fd(), at, false)
    }

    /// Adds what the layers held `earlier` and hold no longer. Only a lower layer's entry leaves a whiteout.
    pub(super) fn add_deletions(&mut self, earlier: Vec<(GuestPath, Left)>, areas: &[Area]) {
        let now: HashMap<_, _> =
            self.scan.changes.iter().map(|(path, left)| (path, left)).collect();
        let is_folder = |path: GuestPath| {
            matches!(now.get(&path), Some(Left::Folder { .. }))
                || areas.iter().any(|it| it.at == path)
        };
        let is_gone =
            |path: &GuestPath| !now.contains_key(path) && path.parent().is_some_and(is_folder);
        let gone: Vec<_> = earlier.into_iter().map(|(path, _)| path).filter(is_gone).collect();
        if !self.scan.is_partial {
            self.scan.changes.extend(gone.into_iter().map(|path| (path, Left::Deleted)));
        }
    }

    /// A guest path has at most 128 names, which bounds the recursion.
    fn add_folder(
        &mut self,
        folder: BorrowedFd<'_>,
        at: &GuestPath,
        is_opaque: bool,
    ) -> io::Result<()> {
        for entry in Dir::read_from(folder)? {
            let entry = entry?;
            let name = entry.file_name();
            if name == c"." || name == c".." {
                continue;
            }
            let Some(left) = self.entries_left.checked_sub(1) else {
                self.scan.is_partial = true;
                break;
            };
            self.entries_left = left;
            match name.to_str().ok().and_then(|name| at.join(name).ok()) {
                Some(path) => match self.add_entry(folder, name, path, is_opaque) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    added => added?,
                },
                None => self.scan.has_misnamed = true,
            }
        }
        Ok(())
    }

    fn add_entry(
        &mut self,
        folder: BorrowedFd<'_>,
        name: &CStr,
        path: GuestPath,
        is_in_opaque: bool,
    ) -> io::Result<()> {
        let kind =
            FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
        let left = match kind {
            FileType::Directory => {
                let inner = openat(folder, name, OPEN | OFlags::DIRECTORY, Mode::empty())?;
                let opaque = is_in_opaque || fgetxattr(&inner, OPAQUE, &mut [0; 1]).is_ok();
                let empty = Dir::read_from(&inner)?.nth(2).is_none();
                self.scan.changes.push((path.clone(), Left::Folder { opaque, empty }));
                return self.add_folder(inner.as_fd(), &path, opaque);
            }
            FileType::RegularFile => {
                self.copy(openat(folder, name, OPEN, Mode::empty())?.into())?
            }
            // A whiteout is the only device that a program can make.
            FileType::CharacterDevice => Left::Deleted,
            FileType::Symlink => Left::Other("a link"),
            _ => Left::Other("a FIFO or a socket"),
        };
        self.scan.changes.push((path, left));
        Ok(())
    }

    fn copy(&mut self, file: File) -> io::Result<Left> {
        let meta = file.metadata()?;
        if !meta.is_file() {
            return Ok(Left::Other("a FIFO or a socket"));
        }
        let room = (u64::from(self.write_mb) << 20) - self.copied;
        let host = self.copies.join(self.scan.changes.len().to_string());
        let size = io::copy(&mut file.take(room + 1), &mut File::create(&host)?)?;
        if size > room {
            let most = self.write_mb;
            return Err(io::Error::other(format!(
                "they are over {most} MiB; raise `limits.write_mb`"
            )));
        }
        self.copied += size;
        Ok(Left::File { host, size, mode: meta.mode() })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn files_are_copied_and_links_are_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let [upper, copies, outside] =
            ["upper", "copies", "outside"].map(|it| folder.path().join(it));
        [&upper, &copies, &outside].iter().for_each(|it| fs::create_dir(it).unwrap());
        fs::write(outside.join("secret"), "no").unwrap();
        fs::write(upper.join("a"), "one").unwrap();
        symlink(&outside, upper.join("b")).unwrap();

        let mut snapshot = Snapshot::new(&copies, &Limits::default());
        snapshot.add(&upper, &GuestPath::root()).unwrap();
        fs::write(upper.join("a"), "two").unwrap();
        snapshot.scan.changes.sort_by_key(|(path, _)| path.clone());
        let [(_, Left::File { host, .. }), (_, Left::Other("a link"))] = &snapshot.scan.changes[..]
        else {
            panic!("{:?}", snapshot.scan.changes)
        };
        assert_eq!(fs::read_to_string(host).unwrap(), "one");
    }
}
