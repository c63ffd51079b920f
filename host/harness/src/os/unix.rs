//! Linux and macOS.

use std::fs::{Metadata, Permissions};
pub(crate) use std::os::unix::fs::symlink;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::{env, io};

use rustix::process::{Pid, Signal, geteuid, getuid, kill_process_group};
use tempfile::{Builder, NamedTempFile, TempDir};
use tokio::process::{Child, Command};

/// The account that this process runs as.
pub(crate) fn account() -> String {
    let name = ["USER", "LOGNAME"].into_iter().find_map(|variable| env::var(variable).ok());
    let uid = getuid().as_raw();
    name.map_or_else(|| format!("uid {uid}"), |name| format!("{name}, uid {uid}"))
}

/// Fails if another user owns `entry`, which is `config` or a link to it. Root is trusted, since it
/// can change any file.
pub(crate) fn check_config_owner(config: &Path, entry: &Metadata) -> io::Result<()> {
    let owner = entry.uid();
    if owner == 0 || owner == geteuid().as_raw() {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "another user (uid {owner}) owns it or a link to it, and a config can run programs as you; \
         if you trust it, name it with `--config {}`",
        config.display()
    )))
}

/// A file's device and inode, and when it last changed, in seconds and nanoseconds since 1970.
pub(crate) fn identity_and_change_time(file: &Metadata) -> ((u64, u64), (i64, i64)) {
    ((file.dev(), file.ino()), (file.ctime(), file.ctime_nsec()))
}

/// A temporary file with the mode that any new file gets.
pub(crate) fn ordinary_temp_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// A temporary folder for this user alone.
pub(crate) fn private_temp_folder(prefix: &str) -> io::Result<TempDir> {
    Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir()
}

/// Starts `command` as the leader of a new process group.
pub(crate) fn spawn_group(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Kills whatever is left of the group that [`spawn_group`] started.
pub(crate) fn kill_group(leader: u32) {
    if let Some(leader) = leader.try_into().ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(leader, Signal::KILL);
    }
}
