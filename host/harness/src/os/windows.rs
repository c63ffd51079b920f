//! Windows, where no workspace is opened. Each guard refuses on its own too.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, io};

use paddock_sandbox::os::unsupported;
use tempfile::{NamedTempFile, TempDir};
use tokio::process::{Child, Command};

pub(crate) fn account() -> String {
    env::var("USERNAME").unwrap_or_else(|_| "an unknown user".to_owned())
}

pub(crate) fn check_config_owner(_: &Path, _: &Metadata) -> io::Result<()> {
    Err(unsupported())
}

/// Only the time of the last write is known.
pub(crate) fn identity_and_change_time(file: &Metadata) -> ((u64, u64), (i64, i64)) {
    let written = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let written = written.unwrap_or_default();
    ((0, 0), (written.as_secs().cast_signed(), written.subsec_nanos().into()))
}

pub(crate) fn ordinary_temp_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

pub(crate) fn private_temp_folder(_: &str) -> io::Result<TempDir> {
    Err(unsupported())
}

pub(crate) fn symlink(_target: PathBuf, _link: PathBuf) -> io::Result<()> {
    Err(unsupported())
}

/// Fails, since what the program starts could not be killed with it.
pub(crate) fn spawn_group(_: &mut Command) -> io::Result<Child> {
    Err(unsupported())
}

/// No group was started.
pub(crate) fn kill_group(_: u32) {}
