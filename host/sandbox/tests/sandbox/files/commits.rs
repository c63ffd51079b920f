//! Landing and undoing what a real guest staged.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use paddock_sandbox::Ruling;
use paddock_sandbox::files::CommitError;
use serde_json::Value;

use super::world::{World, append, op, read, rename, set_mode, snapshot, write};

type Meddle = fn(&Path);

/// An operation, what someone else does meanwhile, and the path that they then disagree on.
fn clashes() -> [(Value, Meddle, &'static str); 8] {
    [
        (write("a", "x"), |root| fs::write(root.join("a"), "A").unwrap(), "a"),
        (write("a", "x"), |root| fs::remove_file(root.join("a")).unwrap(), "a"),
        (write("new", "x"), |root| fs::write(root.join("new"), "mine").unwrap(), "new"),
        (op("remove_file", "a"), |root| fs::write(root.join("a"), "A").unwrap(), "a"),
        (rename("a", "new"), |root| fs::write(root.join("a"), "A").unwrap(), "a"),
        (rename("a", "new"), |root| fs::create_dir(root.join("new")).unwrap(), "new"),
        (
            op("remove_dir", "empty"),
            |root| fs::write(root.join("empty/mine"), "").unwrap(),
            "empty",
        ),
        (write("empty/new", "x"), |root| fs::remove_dir(root.join("empty")).unwrap(), "empty"),
    ]
}

#[tokio::test]
async fn an_edit_before_the_commit_refuses_it_and_stays() {
    for (op, meddle, clash) in clashes() {
        let world = World::with(&["a", "empty/"]);
        let changes = world.stage(&[write("0", "x"), op, write("z", "x")]).await;
        meddle(&world.layout.root);
        let theirs = snapshot(&world.layout.root);
        let error = world.commit(&changes).unwrap_err();
        assert!(
            matches!(&error, CommitError::Conflict { path } if path.as_str() == clash),
            "{error}"
        );
        assert_eq!(snapshot(&world.layout.root), theirs);
    }
}

#[tokio::test]
async fn an_edit_between_a_read_and_a_write_of_one_call_fails_it() {
    for (edited, stale) in [("a", true), ("absent", true), ("bystander", false)] {
        let mut world = World::with(&["a", "bystander", "cue"]);
        let host = world.host(edited);
        world.on_read = Arc::new(move |path| {
            if path == "cue" {
                fs::write(&host, "mine").unwrap();
            }
            Ruling::Allow
        });
        let reads = ["a", "absent", "bystander", "cue"].map(read);
        let result =
            world.try_run(&[&reads[..], &[write("a", "x"), write("absent", "x")]].concat()).await;
        let landed = result.is_ok_and(|run| world.commit(&run.changes).is_ok());
        assert_eq!((landed, world.text(edited).unwrap()), (!stale, "mine".to_owned()));
    }
}

#[tokio::test]
async fn a_commit_follows_no_link() {
    for target in ["../outside", "plugins"] {
        let world = World::with(&["../outside/", "plugins/", "notes/"]);
        let changes = world.stage(&[write("notes/a", "x")]).await;
        fs::remove_dir(world.host("notes")).unwrap();
        symlink(target, world.host("notes")).unwrap();
        assert!(matches!(world.commit(&changes), Err(CommitError::Conflict { .. })));
        assert_eq!(world.text("notes/a"), None);
    }
}

#[tokio::test]
async fn a_commit_checks_protection_again() {
    let world = World::with(&["notes/"]);
    let changes = world.stage(&[write("notes/a", "x")]).await;
    let world = world.linking("plugins", "notes");
    assert!(matches!(world.commit(&changes), Err(CommitError::Protected { .. })));
    fs::remove_file(world.host("plugins")).unwrap();
    world.commit(&changes).unwrap();
}

#[tokio::test]
async fn two_names_for_one_file_cannot_both_change_it() {
    let world = World::with(&["notes/a"]).mounting("again", "notes");
    let changes = world.stage(&[write("notes/a", "x"), write("again/a", "y")]).await;
    assert!(matches!(world.commit(&changes), Err(CommitError::Conflict { .. })));
    world.commit(&world.stage(&[write("notes/a", "x"), write("again/b", "y")]).await).unwrap();
}

#[tokio::test]
async fn modes_survive_edits_moves_and_undo() {
    let world = World::with(&["edited", "saved", "deleted", "folder/moved"]);
    let modes = [("edited", 0o755), ("saved", 0o600), ("deleted", 0o710), ("folder", 0o700)];
    for (path, mode) in modes.into_iter().chain([("folder/moved", 0o640)]) {
        set_mode(world.host(path), mode);
    }
    let before = snapshot(&world.layout.root);
    let saves = [append("edited", "!"), write("temp", "x"), rename("temp", "saved")];
    let moves = [op("remove_file", "deleted"), rename("folder", "other")];
    let changes = world.stage(&[&saves[..], &moves].concat()).await;
    world.commit(&changes).unwrap();
    let modes: Vec<_> = snapshot(&world.layout.root).into_values().map(|(mode, _)| mode).collect();
    assert_eq!(modes, [0o755, 0o700, 0o640, 0o600]);
    world.commit(&changes.inverse()).unwrap();
    assert_eq!(snapshot(&world.layout.root), before);
}

#[tokio::test]
async fn a_move_to_a_mount_on_another_device_keeps_content_and_mode_both_ways() {
    let far = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let world = World::with(&["folder/a"]).mounting("far", far.path().to_str().unwrap());
    set_mode(world.host("folder/a"), 0o751);
    let before = snapshot(&world.layout.root);
    let changes = world.stage(&[rename("folder", "far/folder")]).await;
    world.commit(&changes).unwrap();
    assert_eq!(snapshot(far.path()), before);
    world.commit(&changes.inverse()).unwrap();
    assert_eq!((snapshot(&world.layout.root), snapshot(far.path()).len()), (before, 0));
}

#[tokio::test]
async fn an_edited_program_loses_its_set_id_bits() {
    let world = World::with(&["program"]);
    set_mode(world.host("program"), 0o6755);
    world.commit(&world.stage(&[write("program", "x")]).await).unwrap();
    assert_eq!(snapshot(&world.layout.root)[Path::new("program")].0, 0o755);
}

#[tokio::test]
async fn several_steps_are_undone_together_unless_later_work_is_in_the_way() {
    let world = World::with(&["a"]);
    let (before, tree) = (snapshot(&world.layout.root), world.tree());
    let mut undo = Vec::new();
    for op in
        [op("mkdir", "folder"), rename("a", "folder/b"), append("folder/b", "!"), write("c", "")]
    {
        let changes = world.stage(&[op]).await;
        world.commit(&changes).unwrap();
        undo.insert(0, changes.inverse());
    }
    let steps: Vec<_> = undo.iter().map(|changes| (&tree, changes)).collect();

    fs::write(world.host("folder/later"), "").unwrap();
    let later = snapshot(&world.layout.root);
    assert!(matches!(world.journal().commit("undo", &steps), Err(CommitError::Conflict { .. })));
    assert_eq!(snapshot(&world.layout.root), later);

    fs::remove_file(world.host("folder/later")).unwrap();
    world.journal().commit("undo", &steps).unwrap();
    assert_eq!(snapshot(&world.layout.root), before);
}

#[tokio::test]
async fn a_receipt_makes_a_repeated_commit_do_nothing() {
    let world = World::with(&[]);
    let (tree, changes) = (world.tree(), world.stage(&[write("a", "x")]).await);
    let commit = || world.journal().commit("run/1", &[(&tree, &changes)]);
    commit().unwrap();
    fs::write(world.host("a"), "later").unwrap();
    commit().unwrap();
    assert_eq!(world.text("a").unwrap(), "later");
    world.journal().forget("run/1").unwrap();
    assert!(matches!(commit(), Err(CommitError::Conflict { .. })));
}

#[tokio::test]
async fn of_two_commits_at_once_to_one_file_exactly_one_lands() {
    let world = World::with(&["a"]);
    let rivals = [world.stage(&[write("a", "x")]).await, world.stage(&[write("a", "y")]).await];
    let landed = std::thread::scope(|scope| {
        let threads = rivals.each_ref().map(|changes| scope.spawn(|| world.commit(changes)));
        threads.map(|thread| thread.join().unwrap().is_ok())
    });
    assert_ne!(landed[0], landed[1]);
    assert_eq!(world.text("a").unwrap(), if landed[0] { "x" } else { "y" });
}
