//! Links and special files that were there before the call, and links that the guest would make.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::sync::Arc;

use paddock_sandbox::Ruling;
use serde_json::json;

use super::world::{World, op, read, rename, summary, write};

fn linked() -> World {
    World::with(&["../outside/a", "secret", "notes/a", "docs/b"])
        .granting(&["docs/**"], &["notes/**"])
        .linking("notes/near", "a")
}

fn make_fifo(world: &World, path: &str) {
    assert!(Command::new("mkfifo").arg(world.host(path)).status().unwrap().success());
}

#[tokio::test]
async fn a_relative_link_cannot_leave_the_tree() {
    let world = linked().linking("notes/out", "../../outside/a");
    world.twins(read("notes/out"), "leaves the workspace", read("notes/near")).await;
}

#[tokio::test]
async fn an_absolute_link_cannot_leave_the_tree() {
    let world = linked();
    let (outside, inside) = (world.host("../outside/a"), world.host("notes/a"));
    let world = world.linking("notes/out", outside).linking("notes/in", inside);
    world.twins(read("notes/out"), "leaves the workspace", read("notes/in")).await;
}

#[tokio::test]
async fn a_linked_folder_cannot_leave_the_tree() {
    let world = linked().linking("notes/out", "../../outside").linking("notes/in", "../docs");
    world.twins(read("notes/out/a"), "leaves the workspace", read("notes/in/b")).await;
    world.twins(op("list", "notes/out"), "leaves the workspace", op("list", "notes/in")).await;
}

#[tokio::test]
async fn a_dangling_link_creates_nothing_outside() {
    let world = linked().linking("notes/out", "../../outside/new").linking("notes/in", "new");
    world.twins(write("notes/out", "x"), "leaves the workspace", write("notes/in", "x")).await;
}

#[tokio::test]
async fn a_link_into_a_mount_is_followed() {
    let world = World::with(&["../data/a"]).linking("link", "../data/a");
    world.refuses(read("link"), "leaves the workspace").await;
    let run = world.mounting("data", "../data").run(&[read("link")]).await;
    assert_eq!(run.outcomes(), ["../data/a"]);
    assert_eq!(run.logged("read"), ["link", "data/a"]);
}

#[tokio::test]
async fn the_target_of_a_link_must_be_granted() {
    let world = linked().linking("notes/bait", "../secret");
    world.twins(read("notes/bait"), "read secret: Policy", read("notes/near")).await;
    world.twins(op("read_link", "notes/bait"), "read secret", op("read_link", "notes/near")).await;
}

#[tokio::test]
async fn the_name_of_a_link_must_be_granted() {
    let world = linked().linking("elsewhere", "notes/a").linking("docs/alias", "../notes/a");
    world.twins(read("elsewhere"), "read elsewhere: Policy", read("docs/alias")).await;
    world.twins(write("docs/alias", "x"), "write docs/alias", write("notes/near", "x")).await;
}

#[tokio::test]
async fn a_write_through_a_link_is_a_change_of_its_target() {
    let world = linked().linking("notes/far", "../docs/b");
    world.refuses(write("notes/far", "x"), "write docs/b").await;
    let changes = world.stage(&[write("notes/near", "x")]).await;
    assert_eq!(summary(&changes), ["~notes/a"]);
    world.commit(&changes).unwrap();
    assert!(world.host("notes/near").is_symlink());
}

#[tokio::test]
async fn reading_a_link_gives_no_host_path_away() {
    let world = linked();
    let target = world.host("docs/b");
    let run = world.linking("notes/far", target).run(&[op("read_link", "notes/far")]).await;
    assert_eq!(run.outcomes(), ["../docs/b"]);
}

#[tokio::test]
async fn a_loop_of_links_is_an_error() {
    let world = World::with(&["a"]).linking("x", "y").linking("y", "x").linking("here", ".");
    let run = world.run(&[read("x"), read("here/here/a")]).await;
    assert_eq!(run.outcomes(), ["FilesystemLoop", "a"]);
}

#[tokio::test]
async fn no_link_can_be_created() {
    let copy = json!({ "op": "copy", "from": "notes/a", "to": "notes/b" });
    let soft = json!({ "op": "symlink", "target": "../secret", "path": "notes/b" });
    let hard = json!({ "op": "hard_link", "from": "notes/a", "to": "notes/b" });
    for link in [soft, hard] {
        linked().twins(link, "cannot create links", copy.clone()).await;
    }
}

#[tokio::test]
async fn a_link_cannot_be_moved_to_where_it_points_elsewhere() {
    let world = World::with(&["a/b/", "c/d"]).linking("a/b/link", "../../c/d");
    world.twins(rename("a/b/link", "link"), "links", rename("c/d", "d")).await;
    world.twins(rename("a/b", "b"), "links", rename("c", "b")).await;
}

#[tokio::test]
async fn a_fifo_never_blocks() {
    let world = World::with(&["a"]);
    make_fifo(&world, "pipe");
    world.twins(read("pipe"), "FIFOs", read("a")).await;
    world.twins(write("pipe", "x"), "FIFOs", write("a", "x")).await;
}

#[tokio::test]
async fn a_socket_cannot_be_opened() {
    let world = World::with(&["a"]);
    let _listener = UnixListener::bind(world.host("socket")).unwrap();
    world.twins(read("socket"), "sockets", read("a")).await;
}

#[tokio::test]
async fn a_file_swapped_for_a_link_or_a_fifo_after_its_check_is_not_opened() {
    for swapped in ["link", "pipe", "plain"] {
        let mut world = World::with(&["../outside", "a", "plain"]).linking("link", "../outside");
        make_fifo(&world, "pipe");
        let (from, to) = (world.host(swapped), world.host("a"));
        world.on_read = Arc::new(move |_| fs::rename(&from, &to).map(|()| Ruling::Allow).unwrap());
        let run = world.run(&[read("a")]).await;
        assert_eq!(run.results[0].get("ok"), (swapped == "plain").then_some(&json!("plain")));
    }
}

#[tokio::test]
async fn a_folder_swapped_for_a_link_after_its_check_is_not_followed() {
    let mut world = World::with(&["../outside/a", "notes/a"]);
    let (notes, aside) = (world.host("notes"), world.host("aside"));
    world.on_read = Arc::new(move |_| {
        fs::rename(&notes, &aside).and_then(|()| symlink("../outside", &notes)).unwrap();
        Ruling::Allow
    });
    assert_eq!(world.run(&[read("notes/a")]).await.outcomes(), ["notes/a"]);
}
