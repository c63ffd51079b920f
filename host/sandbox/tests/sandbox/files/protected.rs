//! Paddock's own files, with everything granted.

use std::fs;

use serde_json::json;

use super::world::{World, op, read, rename, write};

const SEALED: &str = "Paddock's own files";
const FROZEN: &str = "controls Paddock or git";

fn workspace() -> World {
    let paths =
        [".paddock/runs.db", "paddock.yaml", "plugins/a.wasm", "prompts/system.md", "notes/a"];
    World::with(&paths).granting(&[], &["**", "**/.git/**"])
}

#[tokio::test]
async fn sealed_files_cannot_be_seen() {
    let world = workspace();
    for path in ["paddock.yaml", ".paddock/runs.db", ".paddock/absent", ".paddock-commit-0-0.old"] {
        world.twins(read(path), SEALED, read("notes/a")).await;
    }
    let listed = world.run(&[op("list", "/")]).await.outcomes();
    assert_eq!(listed, [json!(["notes", "plugins", "prompts"])]);
}

#[tokio::test]
async fn protected_paths_cannot_be_created() {
    let world = World::with(&["a", "b/system.md", "c/other.md"]);
    world.twins(write("paddock.yaml", "x"), SEALED, write("paddock.yaml.txt", "x")).await;
    world.twins(op("mkdir", "plugins"), FROZEN, op("mkdir", "plugins2")).await;
    world.twins(rename("b", "prompts"), FROZEN, rename("c", "prompts")).await;
}

#[tokio::test]
async fn frozen_files_can_be_read_but_not_changed() {
    let path = "plugins/a.wasm";
    for op in
        [write(path, "x"), op("remove_file", path), rename(path, "b"), rename("notes/a", path)]
    {
        workspace().twins(op, FROZEN, read(path)).await;
    }
}

#[tokio::test]
async fn the_folder_of_a_protected_path_stays_where_it_is() {
    workspace().twins(rename("prompts", "b"), "hidden or protected", rename("notes", "b")).await;
    let world = World::with(&["prompts/", "notes/"]);
    world
        .twins(op("remove_dir", "prompts"), "hidden or protected", op("remove_dir", "notes"))
        .await;
}

#[tokio::test]
async fn protection_holds_through_a_mount_of_the_parent() {
    let world = workspace().mounting("up", "..");
    world.twins(read("up/root/paddock.yaml"), SEALED, read("up/root/notes/a")).await;
    world.twins(write("up/root/plugins/b", "x"), FROZEN, write("up/root/notes/b", "x")).await;
}

#[tokio::test]
async fn protection_holds_through_a_mount_of_the_protected_folder() {
    let world = workspace().mounting("runs", ".paddock").mounting("code", "plugins");
    world.twins(read("runs/runs.db"), SEALED, read("code/a.wasm")).await;
    world.refuses(write("code/a.wasm", "x"), FROZEN).await;
}

#[tokio::test]
async fn protection_holds_through_a_link() {
    let world = workspace().linking("config", "paddock.yaml").linking("code", "plugins");
    world.twins(read("config"), SEALED, read("code/a.wasm")).await;
    world.refuses(write("code/b.wasm", "x"), FROZEN).await;
}

#[tokio::test]
async fn a_protected_link_protects_its_target() {
    let world = World::with(&["conf/real.yaml", "conf/other.yaml"])
        .linking("paddock.yaml", "conf/real.yaml")
        .linking("plugins", "conf/not-yet");
    world.twins(read("conf/real.yaml"), SEALED, read("conf/other.yaml")).await;
    world.twins(op("mkdir", "conf/not-yet"), FROZEN, op("mkdir", "conf/new")).await;
    world.refuses(op("lstat", "paddock.yaml"), SEALED).await;
}

#[tokio::test]
async fn a_link_in_a_frozen_folder_freezes_its_target() {
    let world = workspace().linking("plugins/b.wasm", "../notes/a");
    world.twins(write("notes/a", "x"), FROZEN, write("notes/b", "x")).await;
}

#[tokio::test]
async fn a_hard_link_to_a_sealed_file_is_sealed() {
    let world = workspace();
    for (from, to) in [("paddock.yaml", "x"), (".paddock/runs.db", "y"), ("notes/a", "z")] {
        fs::hard_link(world.host(from), world.host(to)).unwrap();
    }
    world.twins(read("x"), SEALED, read("z")).await;
    world.twins(op("stat", "y"), SEALED, op("stat", "z")).await;
}

#[tokio::test]
async fn a_write_to_a_hard_link_does_not_reach_the_frozen_file() {
    let world = workspace();
    fs::hard_link(world.host("plugins/a.wasm"), world.host("twin")).unwrap();
    world.commit(&world.stage(&[write("twin", "x")]).await).unwrap();
    assert_eq!(world.text("twin").unwrap(), "x");
    assert_eq!(world.text("plugins/a.wasm").unwrap(), "plugins/a.wasm");
}

#[tokio::test]
async fn git_is_frozen_even_when_a_grant_names_it() {
    let world = World::with(&["app/.git/config"]).granting(&[], &["**", "app/.git/**"]);
    world.twins(write("app/.git/config", "x"), FROZEN, read("app/.git/config")).await;
}

#[tokio::test]
async fn git_is_frozen_by_its_host_path() {
    let world = World::with(&["../other/.git/hooks/", "store/", "notes/"])
        .mounting("hooks", "../other/.git/hooks")
        .linking(".git", "store");
    world.twins(write("hooks/pre-commit", "x"), FROZEN, write("notes/pre-commit", "x")).await;
    world.refuses(write("store/config", "x"), FROZEN).await;
}

#[tokio::test]
async fn state_opens_nothing_else_in_its_sealed_folder() {
    let mut world = World::with(&[".paddock/state/probe/own", ".paddock/state/other/theirs"])
        .linking(".paddock/state/probe/link", "../other/theirs");
    world.grants.state = true;
    world.twins(read(".paddock/state/probe/own"), SEALED, read(".state/own")).await;
    world.refuses(read(".state/link"), "leaves").await;
}
