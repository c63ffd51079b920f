//! Measuring and deleting folders that a program has filled, however deep and with whatever modes.
//!
//! No link is followed. That holds only while no process of the program is left.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// What a file or folder is counted as at least, so that a million empty ones count too.
pub(super) const ENTRY_BYTES: u64 = 4096;

/// Seconds and nanoseconds, by a filesystem's clock.
pub(super) type Time = (i64, i64);

/// Makes a new `folder`, and so tells the time.
pub(super) fn create(folder: &Path) -> io::Result<Time> {
    fs::create_dir_all(folder)?;
    fs::metadata(folder).map(|meta| (meta.ctime(), meta.ctime_nsec()))
}

/// Deletes whatever lies at `path`. `trash` is an empty folder on the same filesystem.
///
/// Each folder is first moved there, which keeps paths short and needs no recursion.
pub(super) fn remove(path: &Path, trash: &Path) -> io::Result<()> {
    let mut ahead = Vec::new();
    discard(path, trash, &mut ahead)?;
    while let Some(folder) = ahead.pop() {
        let folder = trash.join(folder.to_string());
        for entry in fs::read_dir(&folder)? {
            discard(&entry?.path(), trash, &mut ahead)?;
        }
        fs::remove_dir(folder)?;
    }
    Ok(())
}

/// Deletes a file, or moves a folder to the trash and adds its name there to `ahead`.
fn discard(path: &Path, trash: &Path, ahead: &mut Vec<u64>) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(meta) if meta.is_dir() => {
            open_up(path)?;
            ahead.push(meta.ino());
            fs::rename(path, trash.join(meta.ino().to_string()))
        }
        _ => fs::remove_file(path),
    }
}

/// Lets the owner list and change a folder.
pub(super) fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

/// The bytes that the entries of `folder` take. It fails if one is out of reach.
pub(super) fn size(folder: &Path) -> io::Result<u64> {
    let (mut ahead, mut bytes) = (vec![folder.to_owned()], 0);
    while let Some(folder) = ahead.pop() {
        for entry in fs::read_dir(folder)? {
            let (entry, meta) =
                entry.and_then(|entry| entry.metadata().map(|meta| (entry, meta)))?;
            let names = if meta.is_dir() { 1 } else { meta.nlink().max(1) };
            bytes += (meta.blocks() * 512 / names).max(ENTRY_BYTES);
            ahead.extend(meta.is_dir().then(|| entry.path()));
        }
    }
    Ok(bytes)
}
