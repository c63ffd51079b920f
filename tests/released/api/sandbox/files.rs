//! The released items of `paddock_sandbox::files`.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Debug;
use std::io;
use std::panic::UnwindSafe;
use std::path::PathBuf;

use paddock_policy::{Change, GuestPath};
use paddock_sandbox::files::{
    ChangeSet, CommitError, DecodeError, FileInfo, Journal, Layout, Node, Reader, Tree, TreeError,
};

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, variants};

implements!(ChangeSet: Clone + Debug + Default + PartialEq + Eq + ThreadSafe + PanicSafe);
const _: fn(&ChangeSet) -> bool = ChangeSet::is_empty;
const _: fn(&ChangeSet) -> Vec<Change> = ChangeSet::changes;
const _: fn(&ChangeSet) -> ChangeSet = ChangeSet::inverse;
const _: fn(&ChangeSet) -> Vec<u8> = ChangeSet::to_bytes;
const _: fn(&[u8]) -> Result<ChangeSet, DecodeError> = ChangeSet::from_bytes;

fn change_set_contents(
    it: &ChangeSet,
) -> impl Iterator<Item = (Change, Option<&[u8]>, Option<&[u8]>)> {
    ChangeSet::contents(it)
}

variants!(CommitError: {
    Conflict { path: GuestPath },
    Protected { path: GuestPath },
    Io { path: PathBuf, cause: io::Error },
    Stuck { record: PathBuf, cause: io::Error },
    ..
});
implements!(CommitError: Debug + Error + ThreadSafe);

variants!(DecodeError: { Newer(u32), Damaged(String), .. });
implements!(DecodeError: Debug + Error + ThreadSafe + PanicSafe);

fields!(FileInfo: { inode: u64, size: u64, modified: (i64, i64), changed: (i64, i64), .. });
implements!(FileInfo: Clone + Copy + Debug + ThreadSafe + PanicSafe);

implements!(Journal: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(PathBuf) -> Result<Journal, CommitError> = Journal::open;
const _: fn(&Journal, &str, &[(&Tree, &ChangeSet)]) -> Result<(), CommitError> = Journal::commit;
const _: fn(&Journal, &str) -> io::Result<()> = Journal::forget;

fields!(Layout: {
    root: PathBuf,
    mounts: BTreeMap<String, PathBuf>,
    sealed: Vec<PathBuf>,
    frozen: Vec<PathBuf>,
    ..
});
implements!(Layout: Clone + Debug + Default + ThreadSafe + PanicSafe);

variants!(Node: { File(FileInfo), Folder, Link, .. });
implements!(Node: Clone + Copy + Debug + ThreadSafe + PanicSafe);

implements!(Reader: Send + Unpin + UnwindSafe);
const _: fn(&Tree) -> Reader = Reader::new;
const _: fn(&mut Reader, &GuestPath) -> io::Result<Option<Node>> = Reader::stat;
const _: fn(&mut Reader, &GuestPath) -> io::Result<Vec<GuestPath>> = Reader::list;
const _: fn(&mut Reader, &GuestPath) -> io::Result<bool> = Reader::spells;
const _: fn(&mut Reader, &GuestPath, u64) -> io::Result<Vec<u8>> = Reader::read;

implements!(Tree: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(Layout) -> Result<Tree, TreeError> = Tree::open;
const _: fn(&Tree, PathBuf) -> Tree = Tree::with_state;
const _: fn(&Tree, &GuestPath) -> String = Tree::fingerprint;

variants!(TreeError: { Folder { path: PathBuf, cause: io::Error }, MountName(String), .. });
implements!(TreeError: Debug + Error + ThreadSafe);
