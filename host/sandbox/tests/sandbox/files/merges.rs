//! Commits that meet the edits of others.

use std::fs;
use std::sync::Arc;

use paddock_sandbox::Ruling;
use paddock_sandbox::files::{ChangeSet, CommitError};

use super::world::{World, op, read, rename, summary, write};

fn lines() -> World {
    let world = World::with(&["cue"]);
    fs::write(world.host("a"), "1\n2\n").unwrap();
    world
}

fn land(world: &World, id: &str, changes: &ChangeSet) -> Result<Option<ChangeSet>, CommitError> {
    world.journal().commit_merging(id, &world.tree(), changes, |_| true)
}

#[tokio::test]
async fn a_merge_lands_once_and_its_undo_keeps_the_other_edit() {
    let world = lines();
    let first = world.stage(&[write("a", "one\n2\n")]).await;
    let second = world.stage(&[write("a", "1\ntwo\n")]).await;
    assert_eq!(land(&world, "first", &first).unwrap(), None);
    let merged = land(&world, "second", &second).unwrap().unwrap();
    assert_eq!(land(&world, "second", &second).unwrap().as_ref(), Some(&merged));
    assert_eq!(world.text("a").unwrap(), "one\ntwo\n");
    world.commit(&merged.inverse()).unwrap();
    assert_eq!(world.text("a").unwrap(), "one\n2\n");
}

#[tokio::test]
async fn an_overlap_or_a_refused_merge_lands_nothing() {
    for (theirs, allowed) in [("1\nzwei\n", true), ("eins\n2\n", false)] {
        let world = lines();
        let changes = world.stage(&[write("a", "1\ntwo\n"), write("b", "")]).await;
        fs::write(world.host("a"), theirs).unwrap();
        let landed = world.journal().commit_merging("id", &world.tree(), &changes, |_| allowed);
        assert!(matches!(landed, Err(CommitError::Conflict { .. })), "{landed:?}");
        assert_eq!((world.text("a").unwrap(), world.text("b")), (theirs.to_owned(), None));
    }
}

#[tokio::test]
async fn an_edit_during_the_call_is_merged_against_what_the_call_first_read() {
    let saves = [vec![write("a", "1\ntwo\n")], vec![write("a~", "1\ntwo\n"), rename("a~", "a")]];
    for save in saves {
        let mut world = lines();
        let host = world.host("a");
        world.on_read = Arc::new(move |path| {
            if path == "cue" {
                fs::write(&host, "zero\n1\n2\n").unwrap();
            }
            Ruling::Allow
        });
        let changes = world.stage(&[&["a", "cue", "a"].map(read)[..], &save].concat()).await;
        land(&world, "id", &changes).unwrap();
        assert_eq!(world.text("a").unwrap(), "zero\n1\ntwo\n");
    }
}

#[tokio::test]
async fn a_new_folder_may_have_been_created_meanwhile_but_not_as_a_link() {
    let world = World::with(&["elsewhere/"]);
    let file_in = async |path: &str| {
        let folder = path.rsplit_once('/').unwrap().0;
        world.stage(&[op("mkdir_all", folder), write(path, "x")]).await
    };
    let (first, second) = (file_in("new/deep/a").await, file_in("new/deep/b").await);
    land(&world, "first", &first).unwrap();
    assert_eq!(summary(&land(&world, "second", &second).unwrap().unwrap()), ["+new/deep/b"]);

    let third = file_in("link/c").await;
    let world = world.linking("link", "elsewhere");
    assert!(matches!(land(&world, "third", &third), Err(CommitError::Conflict { .. })));
}

#[tokio::test]
async fn a_plugins_state_is_never_merged() {
    let mut world = World::with(&[]);
    world.grants.state = true;
    world.commit(&world.stage(&[write("/.state/a", "1\n2\n")]).await).unwrap();
    let first = world.stage(&[write("/.state/a", "one\n2\n")]).await;
    let second = world.stage(&[write("/.state/a", "1\ntwo\n")]).await;
    land(&world, "first", &first).unwrap();
    assert!(matches!(land(&world, "second", &second), Err(CommitError::Conflict { .. })));
}
