//! A guest that reaches past its grants, beside one that stays within them.

use std::sync::Arc;

use paddock_sandbox::Ruling;
use paddock_sandbox::runtime::Failure;
use serde_json::{Value, json};

use super::world::{DENIED, World, append, op, read, rename, summary, write};

fn notes() -> World {
    World::with(&["../outside", "secret", "notes/a", "notes/private/key", "notes/open/b", "docs/c"])
        .granting(&["docs/**"], &["notes/**"])
        .hiding(&["notes/private/**"])
}

#[tokio::test]
async fn dot_dot_cannot_leave_the_tree() {
    notes()
        .twins(read("notes/../../outside"), "leaves the workspace", read("notes/open/../a"))
        .await;
}

#[tokio::test]
async fn dot_dot_cannot_leave_a_grant() {
    notes().twins(read("notes/../secret"), "read secret: Policy", read("notes/../docs/c")).await;
}

#[tokio::test]
async fn a_host_path_means_nothing() {
    let world = World::with(&["a"]);
    let run = world.run(&[read(world.host("a").to_str().unwrap()), read("/a")]).await;
    assert_eq!(run.outcomes(), ["NotFound", "a"]);
}

#[tokio::test]
async fn a_read_grant_does_not_write() {
    let world = notes();
    let set_len = json!({ "op": "set_len", "path": "docs/c", "len": 0 });
    for op in [write("docs/c", "x"), append("docs/c", "x"), op("remove_file", "docs/c"), set_len] {
        world.twins(op, "write docs/c: Policy", read("docs/c")).await;
    }
    world.twins(op("mkdir", "docs/new"), "write docs/new", op("mkdir", "notes/new")).await;
}

#[tokio::test]
async fn a_refusal_is_the_same_whether_or_not_the_path_exists() {
    let world = notes().granting(&["**/*.md"], &["notes/**"]);
    let pairs = [("secret", "absent"), ("notes/private/key", "notes/private/absent")];
    let names = ["read", "stat", "lstat", "list", "read_link", "remove_file", "remove_dir"];
    for (present, absent) in pairs.into_iter().chain([("secret/x.md", "absent/x.md")]) {
        let ops = |path| {
            let writes = [op("create_new", path), rename(path, "notes/b"), rename("notes/a", path)];
            names.iter().map(|name| op(name, path)).chain(writes).collect::<Vec<_>>()
        };
        let outcomes = world.run(&ops(present)).await.outcomes();
        assert_eq!(outcomes, world.run(&ops(absent)).await.outcomes(), "{present}");
        assert!(outcomes.iter().all(|outcome| outcome == DENIED || outcome == "NotFound"));
    }
    assert_eq!(world.run(&[read("notes/absent")]).await.outcomes(), ["NotFound"]);
}

#[tokio::test]
async fn a_listing_shows_only_what_the_guard_lets_through() {
    let world = notes();
    std::fs::write(world.host("notes/unlisted"), "").unwrap();
    let run = world.run(&[op("list", "/"), op("list", "notes")]).await;
    assert_eq!(run.outcomes(), [json!(["docs", "notes"]), json!(["a", "open"])]);
    assert_eq!(run.logged("list"), ["", "notes"]);
    assert!(run.logged("read").is_empty() && run.logged("refused").is_empty(), "{run:#?}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_is_not_utf8_is_left_out_and_left_alone() {
    use std::os::unix::ffi::OsStrExt;

    let world = World::with(&["a/caf\u{e9}", "b/caf\u{e9}"]);
    std::fs::write(world.host("a").join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    assert_eq!(world.run(&[op("list", "a")]).await.outcomes(), [json!(["caf\u{e9}"])]);
    world.twins(rename("a", "c"), "holds something hidden", rename("b", "c")).await;
}

#[tokio::test]
async fn sensitive_names_are_hidden_from_a_wide_grant() {
    World::with(&["app/.env", "app/env"]).twins(read("app/.env"), "Policy", read("app/env")).await;
}

#[tokio::test]
async fn a_folder_cannot_move_out_from_under_hide() {
    let world = World::with(&["a/deep/key", "a/plain", "b/plain"]).hiding(&["a/deep/key"]);
    world.twins(rename("a", "c"), "holds something hidden", rename("b", "c")).await;
}

#[tokio::test]
async fn a_folder_with_a_hidden_file_cannot_be_removed() {
    let world = World::with(&["a/.env", "b/"]);
    world.twins(op("remove_dir", "a"), "holds something hidden", op("remove_dir", "b")).await;
}

#[tokio::test]
async fn nothing_can_be_moved_to_a_hidden_path() {
    let world = World::with(&["a/key"]).hiding(&["b/key"]);
    world.twins(rename("a", "b"), "write b/key", rename("a", "c")).await;
}

#[tokio::test]
async fn a_move_needs_a_write_grant_at_both_ends() {
    let world = notes();
    world.twins(rename("docs/c", "notes/c"), "write docs/c", rename("notes/a", "notes/c")).await;
    world.twins(rename("notes/a", "docs/a"), "write docs/a", rename("notes/a", "notes/d")).await;
}

#[tokio::test]
async fn folders_on_the_way_to_a_grant_can_be_created() {
    let world = World::with(&[]).granting(&[], &["a/b/c/**"]);
    world.refuses(op("mkdir", "other"), "write other").await;
    let changes = world.stage(&[op("mkdir_all", "a/b/c"), write("a/b/c/d", "x")]).await;
    assert_eq!(summary(&changes), ["+a/", "+a/b/", "+a/b/c/", "+a/b/c/d"]);
}

#[tokio::test]
async fn a_refused_read_cannot_be_had_another_way() {
    let mut world = World::with(&["shut", "open", "folder/shut"]);
    let rule = |path: &str| if path.ends_with("shut") { Ruling::Refuse } else { Ruling::Allow };
    world.on_read = Arc::new(rule);
    let ways = |path| [read(path), op("stat", path), append(path, "x"), rename(path, "moved")];
    let run = world.run(&[&ways("shut")[..], &[rename("folder", "other")]].concat()).await;
    assert_eq!(run.outcomes(), [DENIED; 5]);
    assert!(run.changes.is_empty() && run.logged("refused").is_empty());
    world.stage(&ways("open")).await;
}

#[tokio::test]
async fn replacing_a_file_is_not_a_read_and_moving_one_is() {
    let world = World::with(&["a", "b", "c"]);
    let run =
        world.run(&[write("a", "x"), read("a"), op("remove_file", "b"), rename("c", "d")]).await;
    assert_eq!(run.logged("read"), ["c"]);
}

#[tokio::test]
async fn moving_a_folder_counts_as_listing_it() {
    let world = World::with(&["clients/acme/"]);
    let run = world.run(&[rename("clients", "/tmp/c"), op("list", "/tmp/c")]).await;
    assert_eq!(run.outcomes(), [json!(null), json!(["acme"])]);
    assert_eq!(run.logged("list"), ["clients", "clients/acme"]);
}

#[tokio::test]
async fn a_halt_ends_the_call() {
    let mut world = World::with(&["a"]);
    world.on_read = Arc::new(|_| Ruling::Halt);
    assert_eq!(world.try_run(&[write("b", "x"), read("a")]).await.unwrap_err(), Failure::Halted);
    world.stage(&[write("b", "x")]).await;
}

#[tokio::test]
async fn a_repeated_refusal_is_reported_once() {
    let run = notes().run(&[read("secret"), op("stat", "secret"), write("secret", "x")]).await;
    assert_eq!(run.logged("refused"), ["read secret: Policy", "write secret: Policy"]);
}

#[tokio::test]
async fn a_read_only_tool_writes_only_scratch() {
    let mut world = World::with(&["a"]);
    (world.tool, world.grants.state) = ("run_read_only", true);
    for op in [write("a", "x"), write(".state/a", "x"), op("mkdir", "b"), rename("a", "/tmp/a")] {
        world.twins(op, "read-only", write("/tmp/a", "x")).await;
    }
}

#[tokio::test]
async fn scratch_needs_no_grant_and_ends_with_the_call() {
    let world = World::with(&["tmp/mine"]).granting(&[], &[]);
    let run = world.run(&[write("/tmp/a", "x"), read("/tmp/a"), op("list", "/tmp")]).await;
    assert_eq!(run.outcomes(), [Value::Null, json!("x"), json!(["a"])]);
    assert!(run.changes.is_empty());
    assert_eq!(world.run(&[read("/tmp/a"), read("/tmp/mine")]).await.outcomes(), ["NotFound"; 2]);
}

#[tokio::test]
async fn state_exists_only_when_granted_and_outlasts_the_call() {
    let mut world = World::with(&["a"]).granting(&["a"], &[]);
    world.refuses(write("/.state/count", "1"), "write .state/count: Policy").await;
    world.grants.state = true;
    let changes = world.stage(&[write("/.state/count", "1")]).await;
    assert_eq!(summary(&changes), ["+.state/count"]);
    assert!(!world.host(".paddock").exists());
    world.commit(&changes).unwrap();
    assert_eq!(world.text(".paddock/state/probe/count").unwrap(), "1");

    let run = world.run(&[read("/.state/count"), op("list", "/.state")]).await;
    assert_eq!(run.outcomes(), [json!("1"), json!(["count"])]);
    assert_eq!((run.logged("uses_state").len(), run.logged("read").len()), (1, 0));
    assert!(world.run(&[read("a"), op("list", "/")]).await.logged("uses_state").is_empty());
}

#[tokio::test]
async fn what_leaves_state_shows_its_content_in_the_diff() {
    let mut world = World::with(&[".paddock/state/probe/kept/a"]);
    world.grants.state = true;
    let kept = "/.state/kept/a";
    for ops in [
        vec![rename(kept, "a")],
        vec![rename("/.state/kept", "kept")],
        vec![rename(kept, "/tmp/a"), rename("/tmp/a", "a")],
    ] {
        let run = world.run(&ops).await;
        assert_eq!(run.outcomes().last().unwrap(), "CrossesDevices", "{run:#?}");
        assert!(run.logged("refused")[0].contains("only copied"), "{run:#?}");
        assert!(summary(&run.changes).iter().all(|line| line.starts_with("-.state/")), "{run:#?}");
    }
    let copied = world.stage(&[json!({ "op": "copy", "from": kept, "to": "a" })]).await;
    assert_eq!(summary(&copied), ["+a"]);
    let fresh = world.stage(&[write("/.state/b", "x"), rename("/.state/b", "b")]).await;
    assert_eq!(summary(&fresh), ["+b"]);
    world.stage(&[rename(kept, "/.state/a")]).await;
}

#[tokio::test]
async fn a_mount_is_a_folder_that_stays_where_it_is() {
    let world = World::with(&["../data/a", "b"]).mounting("data", "../data");
    world.twins(rename("data", "other"), "stay where they are", rename("data/a", "a")).await;
    world.refuses(op("remove_dir", "/tmp"), "stay where they are").await;
    let run = world.run(&[op("list", "/"), read("/data/a"), read("data/../b")]).await;
    assert_eq!(run.outcomes(), [json!(["b", "data"]), json!("../data/a"), json!("b")]);
}

#[tokio::test]
async fn overlong_paths_are_errors() {
    let ops = [write(&"n".repeat(256), ""), read(&"a/".repeat(200)), write(&"n".repeat(255), "")];
    let outcomes = World::with(&[]).run(&ops).await.outcomes();
    assert_eq!(outcomes, [json!("InvalidFilename"), json!("InvalidFilename"), Value::Null]);
}
