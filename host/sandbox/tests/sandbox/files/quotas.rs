//! Guests that take too much, beside guests that take all they may.

use std::fs::File;

use serde_json::{Value, json};

use super::world::{World, append, op, rename, summary, write};

const MIB: u64 = 1 << 20;

fn small(paths: &[&str]) -> World {
    let mut world = World::with(paths);
    (world.limits.write_mb, world.limits.files, world.limits.open_files) = (1, 4, 3);
    world
}

fn counted(name: &str, path: &str, n: u64) -> Value {
    json!({ "op": name, "path": path, "n": n })
}

fn make_sparse(world: &World, path: &str, size: u64) {
    File::create(world.host(path)).unwrap().set_len(size).unwrap();
}

/// The last of `greedy` must fail, and the operator must learn of `limit`. All of `modest` must work.
async fn twins(world: &World, greedy: &[Value], limit: &str, modest: &[Value]) {
    let run = world.run(greedy).await;
    let (last, others) = run.results.split_last().unwrap();
    assert!(
        last["err"].is_string() && others.iter().all(|r| r["err"].is_null()),
        "{:?}",
        run.results
    );
    let refused = run.logged("refused");
    assert!(matches!(&refused[..], [one] if one.contains(limit)), "{refused:?}");
    world.stage(modest).await;
}

#[tokio::test]
async fn written_bytes_are_limited_everywhere() {
    let mut world = small(&[]);
    world.grants.state = true;
    for path in ["a", "/tmp/a", "/.state/a"] {
        let bytes = |n| [counted("write_bytes", path, n)];
        twins(&world, &bytes(MIB + 1), "limits.write_mb", &bytes(MIB)).await;
    }
}

#[tokio::test]
async fn rewriting_a_file_is_charged_each_time() {
    let half = || counted("write_bytes", "a", MIB / 2);
    twins(&small(&[]), &[half(), half(), half()], "limits.write_mb", &[half(), half()]).await;
}

#[tokio::test]
async fn a_sparse_offset_is_charged() {
    let at =
        |offset: u64| [json!({ "op": "write_at", "path": "a", "offset": offset, "text": "x" })];
    for far in [MIB, i64::MAX as u64 - 1] {
        twins(&small(&["a"]), &at(far), "limits.write_mb", &at(MIB - 1)).await;
    }
}

#[tokio::test]
async fn a_sparse_length_is_charged() {
    let length = |len: u64| [json!({ "op": "set_len", "path": "a", "len": len })];
    twins(&small(&["a"]), &length(1 << 60), "limits.write_mb", &length(MIB)).await;
}

#[tokio::test]
async fn copying_a_file_into_the_stage_is_charged() {
    let world = small(&["small"]);
    make_sparse(&world, "huge", 1 << 40);
    let untouched = json!({ "op": "open", "path": "huge", "write": true });
    twins(&world, &[append("huge", "x")], "write_mb", &[append("small", "x"), untouched]).await;
}

#[tokio::test]
async fn what_undo_must_keep_is_limited_and_a_move_keeps_nothing() {
    let world = small(&["small"]);
    make_sparse(&world, "huge", 1 << 40);
    let losses = [
        op("remove_file", "huge"),
        write("huge", ""),
        rename("small", "huge"),
        rename("huge", "/tmp/a"),
    ];
    for loss in losses {
        twins(&world, &[loss], "kept for undo", &[op("remove_file", "small")]).await;
    }
    let changes = world.stage(&[rename("huge", "moved")]).await;
    assert_eq!(summary(&changes), ["huge>moved"]);
    assert!(changes.to_bytes().len() < 200);
    world.commit(&changes).unwrap();
    assert_eq!(world.host("moved").metadata().unwrap().len(), 1 << 40);
    world.commit(&changes.inverse()).unwrap();
    assert!(world.host("huge").exists() && !world.host("moved").exists());
}

#[tokio::test]
async fn the_number_of_files_is_limited() {
    for folder in [".", "/tmp"] {
        let files = |n| [counted("create_files", folder, n)];
        twins(&small(&[]), &files(5), "limits.files", &files(4)).await;
    }
}

#[tokio::test]
async fn a_moved_folder_counts_each_entry_and_moves_whole_or_not_at_all() {
    let world = small(&["big/1", "big/2", "big/3", "big/4", "fits/1", "fits/2", "fits/3"]);
    twins(&world, &[rename("big", "b")], "limits.files", &[rename("fits", "b")]).await;
    assert!(world.run(&[rename("big", "b")]).await.changes.is_empty());
}

#[tokio::test]
async fn open_handles_are_limited_and_closing_gives_them_back() {
    let world = small(&["a", "folder/"]);
    for path in ["a", "folder"] {
        let reopened = [vec![op("read", "a"); 10], vec![counted("open_many", path, 3)]].concat();
        twins(&world, &[counted("open_many", path, 4)], "limits.open_files", &reopened).await;
    }
}

#[tokio::test]
async fn an_open_listing_counts_as_a_handle() {
    let listing = |held| [counted("open_many", "a", held), op("list", "folder")];
    twins(&small(&["a", "folder/"]), &listing(2), "limits.open_files", &listing(1)).await;
}
