//! Linux and macOS.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io;
pub(crate) use std::os::unix::fs::FileExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::process::{Resource, geteuid};

use crate::rlimit::lower;

const PRIVATE: u32 = 0o700;

/// The end of a pipe that is written to.
pub(crate) type PipeWriter = tokio::net::unix::pipe::Sender;

/// Fails on a system where Paddock cannot guard files.
pub fn check_supported() -> io::Result<()> {
    Ok(())
}

/// Creates `folder` and its missing parents, for this user alone. One that exists stays as it is.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Takes from other users any access to `folder`, which `metadata` describes.
pub(crate) fn make_private(folder: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(folder, Permissions::from_mode(PRIVATE))?;
    }
    Ok(())
}

pub(crate) fn only_we_can_write(metadata: &Metadata) -> bool {
    metadata.uid() == geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

/// A file's device and inode, if the system tells them.
pub(crate) fn file_id(metadata: &Metadata) -> Option<(u64, u64)> {
    Some((metadata.dev(), metadata.ino()))
}

/// Limits this process for good, and keeps it from leaving a core dump.
pub(crate) fn limit_process(file_bytes: u64, memory_bytes: u64) -> io::Result<()> {
    lower(Resource::Core, 0)?;
    lower(Resource::Fsize, file_bytes)?;
    // Only Linux counts mapped memory against this limit.
    if cfg!(target_os = "linux") {
        lower(Resource::Data, memory_bytes)?;
    }
    Ok(())
}
