//! The filesystem that a guest sees.
//!
//! A [`Tree`] names the host folders behind it. During a call the guest reads them through its
//! [`Guard`](crate::Guard) and writes only to a stage in memory. The stage then freezes into a
//! [`ChangeSet`], which a [`Journal`] lands whole or not at all. Until then it can be [`Held`], and
//! later calls find it in place of what is on disk.
//!
//! # What differs from a plain folder
//!
//! - Scratch space at `/tmp`, `/.state` and each mount cover any entry of that name in the
//!   workspace. A listing of `/` leaves out the first two. A call that leaves a file of the
//!   workspace in scratch space fails.
//! - Links are followed while they stay in the tree, but cannot be created, moved or removed.
//!   Neither can FIFOs, sockets and devices, which cannot be opened either.
//! - A file that an earlier call left in `/.state` can be copied into the workspace but not moved,
//!   as between two devices.
//! - While changes are held, the same goes for a move from the workspace to `/.state`.
//! - `..` is resolved by spelling, and an open folder stands for its path.
//! - Where the guest may create a folder, it can tell that the name is taken.
//! - Patterns match guest paths, so a folder that is mounted twice needs them under both names.
//!   A held change shows only under the name by which it was made.
//! - Names that are not UTF-8 are not listed. Setting times is accepted and has no effect.
//! - An edit replaces the file. It keeps its permission bits, but not its set-ID bits, extended
//!   attributes or other hard links.
//! - Undo needs the old content of what a call replaces or deletes, so that is limited to 64 MiB,
//!   or to [`Limits::write_mb`](crate::Limits::write_mb) if that is more. A move keeps no content.

mod change_set;
mod code_folder;
mod compose;
mod fault;
mod fingerprint;
mod held;
mod host_path;
mod inode;
mod journal;
mod lower;
mod merge;
mod ops;
mod overlay;
mod protection;
mod quota;
mod reader;
mod stage;
mod tree;
mod volume;

pub use change_set::{ChangeSet, DecodeError};
pub use code_folder::CodeFolder;
pub use compose::ComposeError;
pub use fingerprint::Fingerprinter;
pub use held::Held;
pub use journal::{CommitError, Journal, Rebased};
pub use reader::{FileInfo, Node, Reader};
pub use tree::{Layout, Tree, TreeError};

pub(crate) use fault::Halted;
pub(crate) use ops::{At, FileError, FileId, FileOp, FileReply, OpenFiles, Opened};
pub(crate) use overlay::{Files, Opening, Status};
#[cfg(target_os = "linux")]
pub(crate) use overlay::{export, import, sight};
pub(crate) use tree::{DOTTED_SCRATCH, SCRATCH};
pub(crate) use volume::Kind as FileKind;
