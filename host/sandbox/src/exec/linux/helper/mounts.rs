//! Builds the program's filesystem, and leaves the host's behind.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
    unmount,
};
use rustix::process::{chdir, pivot_root};

use super::kernel::{Step, restrict_mount};
use crate::exec::linux::job::{Job, Mount};

const PLAIN: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
/// The kernel keeps the first of a namespace's process ids for the start.
const RESERVED_IDS: u32 = 300;

pub(super) fn build(job: &Job) -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).step("set up a mount namespace")?;
    new_filesystem("tmpfs", &job.root, "mode=755").step("mount a tmpfs")?;
    for (path, what) in &job.mounts {
        let place = job.root.join(path.strip_prefix("/").unwrap_or(path));
        add(&place, what).step(&format!("mount {}", path.display()))?;
    }
    add_proc(&job.root.join("proc"), job.processes).step("mount /proc")?;
    restrict_mount(&job.root, MOUNT_ATTR_RDONLY, false)?;
    chdir(&job.root)?;
    pivot_root(".", ".").step("change the root")?;
    unmount(".", UnmountFlags::DETACH)?;
    Ok(chdir("/")?)
}

fn add(place: &Path, what: &Mount) -> io::Result<()> {
    let is_file = match what {
        Mount::Cover if !place.exists() => return Ok(()),
        Mount::Link(_) if place.symlink_metadata().is_ok() => return Ok(()),
        Mount::Cover => !place.is_dir(),
        Mount::ReadOnly(host) => !host.is_dir(),
        Mount::Device(_) | Mount::Link(_) | Mount::Text(_) => true,
        Mount::Writable(_) | Mount::Memory(_) | Mount::Overlay { .. } => false,
    };
    fs::create_dir_all(place.parent().filter(|_| is_file).unwrap_or(place))?;
    let bind = |host: &Path, attributes: u64| {
        if !place.exists() {
            File::create_new(place)?;
        }
        mount_bind_recursive(host, place)?;
        restrict_mount(place, attributes, true)
    };
    match what {
        Mount::ReadOnly(host) => bind(host, PLAIN | MOUNT_ATTR_RDONLY),
        Mount::Writable(host) => bind(host, PLAIN),
        // A device can still be written, but its mode cannot be changed.
        Mount::Device(host) => bind(host, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY),
        Mount::Link(target) => symlink(target, place),
        Mount::Text(text) => fs::write(place, text),
        Mount::Memory(size) => {
            new_filesystem("tmpfs", place, &format!("size={size}m,nr_inodes=64k"))
        }
        Mount::Cover if is_file => bind(Path::new("/dev/null"), PLAIN | MOUNT_ATTR_RDONLY),
        Mount::Cover => new_filesystem("tmpfs", place, "size=4k,nr_inodes=256"),
        Mount::Overlay { lower, upper } => add_overlay(place, lower, upper.as_ref()),
    }
}

/// The layers are named by descriptor, since a comma or a colon in a path would split it.
fn add_overlay(place: &Path, lower: &[PathBuf; 2], upper: Option<&[PathBuf; 2]>) -> io::Result<()> {
    let layers = lower.iter().chain(upper.into_iter().flatten()).map(File::open);
    let layers = layers.collect::<io::Result<Vec<_>>>()?;
    let mut options = "userxattr,index=off,xino=off".to_owned();
    for (key, layer) in [",lowerdir=", ":", ",upperdir=", ",workdir="].iter().zip(&layers) {
        options += &format!("{key}/proc/self/fd/{}", layer.as_raw_fd());
    }
    // What it writes is read back at once or is a cache, so no sync is needed, and the one at the
    // end would wait for the whole filesystem.
    options += if upper.is_some() { ",volatile" } else { "" };
    new_filesystem("overlay", place, &options).map_err(|error| {
        io::Error::other(format!(
            "{error}; an overlay needs a folder with no mount inside it, and a cache on a local \
             filesystem such as ext4"
        ))
    })
}

/// It is read-only, because a program of root's could otherwise set the kernel's parameters.
fn add_proc(place: &Path, processes: u32) -> io::Result<()> {
    fs::create_dir(place)?;
    new_filesystem("proc", place, "")?;
    // No resource limit stops root's forks. Before 6.14 this parameter was the whole machine's.
    if kernel_version() >= (6, 14) {
        let ids = processes.saturating_add(RESERVED_IDS + 16);
        // The parent enforces the limit anyway, only later.
        let _ = fs::write(place.join("sys/kernel/pid_max"), ids.to_string());
    }
    restrict_mount(place, PLAIN | MOUNT_ATTR_RDONLY, true)
}

fn kernel_version() -> (u32, u32) {
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    let mut numbers =
        release.split(|c: char| !c.is_ascii_digit()).map(|it| it.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

fn new_filesystem(kind: &str, place: &Path, options: &str) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    let flags = if kind == "proc" { flags | MountFlags::NOEXEC } else { flags };
    Ok(mount(kind, place, kind, flags, &*CString::new(options)?)?)
}
