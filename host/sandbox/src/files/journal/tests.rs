//! Commits that are killed, that fail, or that meet an edit, at every step.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, Stdio};

use rustix::io::Errno;
use rustix::process::{Signal, getpid, kill_process};
use tempfile::TempDir;

use super::*;
use crate::files::change_set::{Content, ContentCheck, Edit, Item};
use crate::files::{Layout, host_path, volume};

/// Each path with its mode and, for a file, its text.
type Snapshot = BTreeMap<String, (u32, Option<String>)>;

/// A workspace with the mount `far`, which lies on another device where the machine has one.
struct World {
    near: PathBuf,
    far: PathBuf,
    _owned: Vec<TempDir>,
}

impl World {
    fn new() -> Self {
        let near = TempDir::new().unwrap();
        let far = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let world =
            Self { near: near.path().into(), far: far.path().into(), _owned: vec![near, far] };
        for name in
            ["edit", "gone", "left", "right", "leaves", "old/deep/file", "turns", "far/edit"]
        {
            fs::create_dir_all(world.host(name).parent().unwrap()).unwrap();
            fs::write(world.host(name), name).unwrap();
            fs::set_permissions(world.host(name), PermissionsExt::from_mode(0o750)).unwrap();
        }
        world
    }

    fn host(&self, path: &str) -> PathBuf {
        path.strip_prefix("far/").map_or(self.near.join("root").join(path), |p| self.far.join(p))
    }

    fn journal(&self) -> Journal {
        Journal { folder: self.near.join("journal") }
    }

    /// Commits [`changes`], and calls `interrupt` at checkpoint number `step`.
    fn commit(
        &self,
        step: usize,
        interrupt: impl Fn() -> io::Result<()>,
    ) -> Result<(), CommitError> {
        let mounts = [("far".to_owned(), self.far.clone())].into();
        let tree = Tree::open(Layout { root: self.host(""), mounts, ..Layout::default() }).unwrap();
        self.journal().commit_with("id", &[(&tree, &changes())], &mut at_step(step, interrupt))
    }

    /// Whether the commit was still running at `step`.
    fn crash(&self, step: usize) -> bool {
        dies(|| self.commit(step, die).unwrap())
    }

    fn recovered(&self) -> Snapshot {
        let journal = Journal::open(self.journal().folder).unwrap();
        assert!(!journal.record_path().exists());
        self.snapshot()
    }

    fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::new();
        for (prefix, root) in [("", self.host("")), ("far/", self.far.clone())] {
            for path in host_path::walk(&root).iter().map(fs::DirEntry::path) {
                let name = format!("{prefix}{}", path.strip_prefix(&root).unwrap().display());
                let mode = path.metadata().unwrap().permissions().mode();
                snapshot.insert(name, (mode, fs::read_to_string(path).ok()));
            }
        }
        snapshot
    }
}

/// One of every kind of edit.
fn changes() -> ChangeSet {
    let path = |text| GuestPath::parse(text).unwrap();
    let content = |text: &str| Content::from(text.as_bytes().to_vec());
    let item =
        |at, text: Option<&str>| Item { path: path(at), mode: None, content: text.map(content) };
    let rewrite = |at| Edit::Rewrite {
        from: path(at),
        to: path(at),
        before: content(at),
        after: content("new"),
    };
    let moved = |from: &'static str, to| {
        let proof = ContentCheck::Sha256(volume::digest(from.as_bytes()).unwrap());
        Edit::Move { from: path(from), to: path(to), size: from.len() as u64, proof }
    };
    ChangeSet::new(vec![
        rewrite("edit"),
        rewrite("far/edit"),
        Edit::Delete(item("gone", Some("gone"))),
        moved("left", "right"),
        moved("right", "left"),
        moved("leaves", "far/arrives"),
        moved("old/deep/file", "new/file"),
        Edit::Delete(item("old/deep", None)),
        Edit::Delete(item("old", None)),
        Edit::Create(item("new", None)),
        Edit::Delete(item("turns", Some("turns"))),
        Edit::Create(item("turns", None)),
        Edit::Create(item("turns/inner", Some("new"))),
    ])
}

fn at_step(step: usize, action: impl Fn() -> io::Result<()>) -> impl FnMut() -> io::Result<()> {
    let mut steps = 0..;
    move || if steps.next() == Some(step) { action() } else { Ok(()) }
}

/// A commit cleans up nothing on drop, so unwinding leaves what a kill would.
fn die() -> io::Result<()> {
    panic::resume_unwind(Box::new(()))
}

fn dies(work: impl FnOnce()) -> bool {
    panic::catch_unwind(AssertUnwindSafe(work)).inspect_err(|e| assert!(e.is::<()>())).is_err()
}

/// The tree before and after the commit.
fn reference() -> (Snapshot, Snapshot) {
    let world = World::new();
    let before = world.snapshot();
    world.commit(usize::MAX, die).unwrap();
    (before, world.snapshot())
}

#[test]
fn a_commit_lands_every_kind_of_edit() {
    let (_, after) = reference();
    let texts: Vec<_> = after.iter().map(|(path, (_, text))| (&**path, text.as_deref())).collect();
    let expected = [
        ("edit", Some("new")),
        ("far/arrives", Some("leaves")),
        ("far/edit", Some("new")),
        ("left", Some("right")),
        ("new", None),
        ("new/file", Some("old/deep/file")),
        ("right", Some("left")),
        ("turns", None),
        ("turns/inner", Some("new")),
    ];
    assert_eq!(texts, expected);
    assert!(["edit", "far/arrives", "new/file"].iter().all(|path| after[*path].0 & 0o777 == 0o750));
}

#[test]
fn a_crash_at_any_step_leaves_all_or_none_and_the_commit_can_be_repeated() {
    let (before, after) = reference();
    let mut landed = Vec::new();
    for (step, world) in (0..).map(|step| (step, World::new())).take_while(|(s, w)| w.crash(*s)) {
        let found = world.recovered();
        assert!(found == before || found == after, "step {step}: {found:#?}");
        landed.push(found == after);
        world.commit(usize::MAX, die).unwrap();
        assert_eq!(world.snapshot(), after, "step {step}");
    }
    assert!(landed.is_sorted() && landed.contains(&false) && landed.contains(&true));
}

/// The last step at which a crash leaves nothing, when every swap is done but for the receipt.
fn last_harmless_step() -> usize {
    let has_receipt = |step: &usize| {
        let world = World::new();
        !world.crash(*step) || world.journal().receipt_path(&receipt_name("id")).exists()
    };
    (0..200).collect::<Vec<_>>().partition_point(|step| !has_receipt(step)) - 1
}

#[test]
fn a_crash_at_any_step_of_recovery_is_recovered_from() {
    let ((before, _), last_harmless_step) = (reference(), last_harmless_step());
    for step in 0.. {
        let world = World::new();
        assert!(world.crash(last_harmless_step));
        let died = dies(|| world.journal().recover(&mut at_step(step, die)).unwrap());
        assert_eq!(world.recovered(), before, "step {step}");
        if !died {
            return assert!(step > changes().edits().len());
        }
    }
}

#[test]
fn a_failure_at_any_step_leaves_none() {
    let (before, _) = reference();
    for step in 0..=last_harmless_step() {
        let world = World::new();
        let error = world.commit(step, || Err(Errno::NOSPC.into())).unwrap_err();
        assert!(
            matches!(&error, CommitError::Io { cause, .. } if cause.kind() == io::ErrorKind::StorageFull)
        );
        assert_eq!(world.snapshot(), before, "step {step}");
    }
}

#[test]
fn an_edit_made_after_a_crash_at_any_step_stays() {
    let (before, after) = reference();
    for (step, world) in (0..).map(|step| (step, World::new())).take_while(|(s, w)| w.crash(*s)) {
        let edited = ["edit", "far/edit", "far/arrives"];
        fs::write(world.host("saved"), "mine").unwrap();
        fs::rename(world.host("saved"), world.host("edit")).unwrap();
        fs::write(world.host("far/edit"), "mine").unwrap();
        fs::write(world.host("far/arrives"), "mine").unwrap();
        let [mut found, mut before, mut after] = [world.recovered(), before.clone(), after.clone()];
        for path in edited {
            assert_eq!(found.remove(path).unwrap().1.unwrap(), "mine", "step {step}");
            before.remove(path);
            after.remove(path);
        }
        assert!(found == before || found == after, "step {step}: {found:#?}");
    }
}

#[test]
fn an_old_file_whose_name_was_taken_after_a_crash_is_kept_beside_it() {
    let world = World::new();
    assert!(world.crash(last_harmless_step()));
    fs::write(world.host("leaves"), "mine").unwrap();
    fs::write(world.host("new/mine"), "mine").unwrap();
    let found = world.recovered();
    let text = |start| found.iter().find(|(path, _)| path.starts_with(start))?.1.1.as_deref();
    assert_eq!([text("leaves"), text("new/mine")], [Some("mine"); 2]);
    assert_eq!(text("leaves.recovered-"), Some("leaves"));
    assert_eq!([text("new/file"), text(".paddock")], [None; 2]);
}

#[test]
fn an_edit_made_during_a_commit_is_never_lost() {
    let (before, after) = reference();
    let mut refused = 0;
    for step in 0..=last_harmless_step() {
        let world = World::new();
        let result = world.commit(step, || fs::write(world.host("edit"), "mine"));
        refused += usize::from(matches!(result, Err(CommitError::Conflict { .. })));
        let mut expected = if result.is_ok() { after.clone() } else { before.clone() };
        expected.get_mut("edit").unwrap().1 = Some("mine".to_owned());
        assert_eq!(world.snapshot(), expected, "step {step}");
    }
    assert!(refused > 0);
}

#[test]
fn a_process_killed_with_sigkill_releases_the_journal() {
    const NAME: &str = "files::journal::tests::a_process_killed_with_sigkill_releases_the_journal";
    if let Ok(job) = std::env::var("PADDOCK_TEST_KILL") {
        let (near, far, step) = serde_json::from_str(&job).unwrap();
        let world = World { near, far, _owned: Vec::new() };
        return world.commit(step, || Ok(kill_process(getpid(), Signal::KILL)?)).unwrap();
    }
    let ((before, after), last_harmless_step) = (reference(), last_harmless_step());
    for (step, expected) in
        [(1, &before), (last_harmless_step - 5, &before), (last_harmless_step + 1, &after)]
    {
        let world = World::new();
        let job = serde_json::to_string(&(&world.near, &world.far, step)).unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", NAME]).env("PADDOCK_TEST_KILL", job).stdout(Stdio::null());
        assert_eq!(child.status().unwrap().signal(), Some(9));
        assert_ne!(world.snapshot(), *expected);
        assert_eq!(world.recovered(), *expected);
    }
}

#[test]
fn forgetting_a_commit_that_died_while_sweeping_does_not_take_it_back() {
    let (world, (_, after)) = (World::new(), reference());
    assert!(world.crash(last_harmless_step() + 1));
    world.journal().forget("id").unwrap();
    assert_eq!(world.recovered(), after);
}

#[test]
fn a_torn_record_is_dropped_and_a_newer_one_is_left_alone() {
    let world = World::new();
    let journal = world.journal();
    fs::create_dir_all(&journal.folder).unwrap();
    fs::write(journal.record_path(), "{\"version\":1,\"rec").unwrap();
    world.recovered();

    fs::write(journal.record_path(), "{\"version\":2}\n").unwrap();
    assert!(matches!(Journal::open(journal.folder.clone()), Err(CommitError::Stuck { .. })));
    assert!(journal.record_path().exists());
}
