//! A diff shows the net effect of a call, and nothing else.

use std::fs;

use paddock_policy::GuestPath;
use paddock_sandbox::files::{ChangeSet, DecodeError, Layout, Tree, TreeError};
use serde_json::{Value, json};

use super::world::{World, append, op, read, rename, snapshot, summary, write};

async fn diff(ops: &[Value]) -> Vec<String> {
    summary(&World::with(&["a", "b", "folder/c"]).stage(ops).await)
}

#[tokio::test]
async fn a_guest_sees_its_writes_and_the_disk_does_not() {
    let world = World::with(&["a", "b"]);
    let before = snapshot(&world.layout.root);
    let ops =
        [write("a", "new"), rename("b", "c"), read("a"), read("b"), read("c"), op("list", ".")];
    let seen = [json!("new"), json!("NotFound"), json!("b"), json!(["a", "c"])];
    assert_eq!(world.run(&ops).await.outcomes()[2..], seen);
    assert_eq!(snapshot(&world.layout.root), before);
}

#[tokio::test]
async fn work_that_cancels_out_leaves_no_diff() {
    let cases = [
        vec![write("new", "x"), op("remove_file", "new")],
        vec![write("a", "a")],
        vec![op("remove_file", "a"), write("a", "a")],
        vec![rename("folder", "other"), rename("other", "folder")],
        vec![op("mkdir_all", "x/y"), op("remove_dir_all", "x")],
        vec![json!({ "op": "set_times", "path": "a", "seconds": 1 })],
    ];
    for ops in cases {
        assert_eq!(diff(&ops).await, [""; 0], "{ops:?}");
    }
}

#[tokio::test]
async fn saving_through_another_name_is_a_change_of_the_target() {
    assert_eq!(diff(&[write("a.tmp", "x"), rename("a.tmp", "a")]).await, ["~a"]);
    assert_eq!(diff(&[write("/tmp/a", "x"), rename("/tmp/a", "a")]).await, ["~a"]);
    assert_eq!(diff(&[rename("a", "a~"), write("a", "x"), op("remove_file", "a~")]).await, ["~a"]);
}

#[tokio::test]
async fn moves_are_moves() {
    assert_eq!(diff(&[rename("a", "x"), rename("x", "y")]).await, ["a>y"]);
    assert_eq!(diff(&[rename("a", "b")]).await, ["-b", "a>b"]);
    assert_eq!(diff(&[rename("a", "x"), rename("b", "a"), rename("x", "b")]).await, ["b>a", "a>b"]);
    assert_eq!(diff(&[rename("folder", "x")]).await, ["-folder/", "+x/", "folder/c>x/c"]);
}

#[tokio::test]
async fn a_file_may_pass_through_scratch_space_but_not_stay_there() {
    let away = rename("a", "/tmp/a");
    assert_eq!(diff(&[away.clone(), rename("/tmp/a", "x")]).await, ["a>x"]);
    assert_eq!(diff(&[away.clone(), write("a", "new")]).await, ["~a"]);
    assert_eq!(diff(&[away.clone(), op("remove_file", "/tmp/a")]).await, ["-a"]);
    for ops in [[away], [rename("folder", "/tmp/folder")]] {
        let failure = World::with(&["a", "folder/c"]).try_run(&ops).await.unwrap_err();
        assert!(failure.to_string().contains("was moved to /tmp"), "{failure}");
    }
}

#[tokio::test]
async fn a_moved_and_edited_file_shows_its_edit() {
    let changes = World::with(&["a"]).stage(&[rename("a", "b"), append("b", "!")]).await;
    assert_eq!(summary(&changes), ["a>b"]);
    let (change, before, after) = changes.contents().next().unwrap();
    assert_eq!((change.size, before, after), (2, Some(&b"a"[..]), Some(&b"a!"[..])));
}

#[tokio::test]
async fn a_stored_diff_comes_back_and_a_newer_or_damaged_one_is_refused() {
    let ops = [write("a", "\0"), rename("b", "c"), op("mkdir", "d"), op("remove_file", "e")];
    let changes = World::with(&["a", "b", "e"]).stage(&ops).await;
    let bytes = changes.to_bytes();
    assert_eq!(ChangeSet::from_bytes(&bytes).unwrap(), changes);
    assert_eq!(changes.inverse().inverse(), changes);
    assert!(matches!(ChangeSet::from_bytes(&bytes[..40]), Err(DecodeError::Damaged(_))));
    let newer = ChangeSet::from_bytes(br#"{"version":2,"edits":"?"}"#);
    assert!(matches!(newer, Err(DecodeError::Newer(2))));
}

#[test]
fn a_fingerprint_follows_content_entries_and_existence() {
    let world = World::with(&["folder/a"]);
    let prints = || {
        ["folder", "folder/a", "folder/b"]
            .map(|path| world.tree().fingerprint(&GuestPath::parse(path).unwrap()))
    };
    let differs_after = |path| {
        let before = prints();
        fs::write(world.host(path), "FOLDER/A").unwrap();
        let after = prints();
        [0, 1, 2].map(|i| before[i] != after[i])
    };
    assert_eq!(differs_after("elsewhere"), [false; 3]);
    assert_eq!(differs_after("folder/a"), [false, true, false]);
    assert_eq!(differs_after("folder/b"), [true, false, true]);
}

#[test]
fn a_mount_needs_a_free_name_and_a_folder() {
    let world = World::with(&["folder/", "file"]);
    let open = |name: &str, host: &str| {
        let mut layout: Layout = world.layout.clone();
        layout.mounts.insert(name.to_owned(), host.into());
        Tree::open(layout)
    };
    for name in ["tmp", ".state", "a/b", "..", ""] {
        assert!(matches!(open(name, "folder"), Err(TreeError::MountName(_))), "{name}");
    }
    for host in ["file", "absent"] {
        assert!(matches!(open("data", host), Err(TreeError::Folder { .. })), "{host}");
    }
    open("data", "folder").unwrap();
}
