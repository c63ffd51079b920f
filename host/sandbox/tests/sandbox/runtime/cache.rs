//! Compiled code at rest.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use paddock_sandbox::runtime::{Compiler, Options, Plugin, Sandbox, Source};
use serde_json::json;
use tempfile::TempDir;

use super::{assert_says, bare_call, output, wat};
use crate::support::child_compiler;

fn returning(number: u32) -> Source {
    wat::function("", &format!("i32.const {number}"))
}

fn sandbox(home: &TempDir, compiler: Compiler) -> Sandbox {
    crate::support::open(Options::new(home.path().join("cache"), compiler)).unwrap()
}

fn entries(home: &TempDir) -> Vec<PathBuf> {
    fs::read_dir(home.path().join("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

async fn go(plugin: &Plugin) -> String {
    output(plugin, bare_call("go", json!({}))).await.unwrap()
}

#[tokio::test]
async fn a_file_is_compiled_once() {
    let (home, source) = (TempDir::new().unwrap(), returning(7));
    let first = sandbox(&home, Compiler::InProcess);
    assert_eq!(first.cached_manifest(source.digest()), None);
    assert!(first.load_cached(source.digest()).await.is_none());
    let manifest = first.load(&source).await.unwrap().manifest().clone();

    let missing = Compiler::Child { program: home.path().join("missing"), args: Vec::new() };
    let second = sandbox(&home, missing);
    assert_eq!(second.cached_manifest(source.digest()), Some(manifest));
    assert_eq!(go(&second.load(&source).await.unwrap()).await, "7");
    assert_eq!(go(&second.load_cached(source.digest()).await.unwrap()).await, "7");
    assert_says(second.load(&returning(8)).await.unwrap_err(), "cannot run the compiler");
}

#[tokio::test]
async fn damaged_entries_are_not_used_and_heal() {
    let (home, source) = (TempDir::new().unwrap(), returning(7));
    let sandbox = sandbox(&home, Compiler::InProcess);
    sandbox.load(&source).await.unwrap();
    let harms: [fn(&Path); 4] = [
        |entry| fs::write(entry, "").unwrap(),
        |entry| fs::write(entry, &fs::read(entry).unwrap()[..100]).unwrap(),
        |entry| fs::set_permissions(entry, Permissions::from_mode(0o666)).unwrap(),
        |entry| {
            let mut bytes = fs::read(entry).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(entry, bytes).unwrap();
        },
    ];
    for harm in harms {
        entries(&home).iter().for_each(|entry| harm(entry));
        assert_eq!(sandbox.cached_manifest(source.digest()), None);
        assert!(sandbox.load_cached(source.digest()).await.is_none());
        assert_eq!(go(&sandbox.load(&source).await.unwrap()).await, "7");
        assert!(sandbox.cached_manifest(source.digest()).is_some());
        assert!(sandbox.load_cached(source.digest()).await.is_some());
    }
}

#[tokio::test]
async fn one_files_code_cannot_stand_in_for_anothers() {
    let (home, seven, eight) = (TempDir::new().unwrap(), returning(7), returning(8));
    let sandbox = sandbox(&home, Compiler::InProcess);
    sandbox.load(&seven).await.unwrap();
    for entry in entries(&home) {
        fs::copy(&entry, entry.to_str().unwrap().replace(seven.digest(), eight.digest())).unwrap();
    }
    assert_eq!(go(&sandbox.load(&eight).await.unwrap()).await, "8");
}

#[test]
fn the_folder_is_made_private_and_refused_if_others_can_write_to_it() {
    let home = TempDir::new().unwrap();
    let folder = home.path().join("deep/cache");
    let open = || crate::support::open(Options::new(&folder, Compiler::InProcess)).map(drop);
    let mode = || fs::metadata(&folder).unwrap().permissions().mode() & 0o777;
    let open_as = |mode| {
        fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
        open()
    };
    open().unwrap();
    assert_eq!(mode(), 0o700);
    open_as(0o755).unwrap();
    assert_eq!(mode(), 0o700);
    for loose in [0o770, 0o707] {
        assert_says(open_as(loose).unwrap_err(), "other users can write to it");
    }
}

#[tokio::test]
async fn twenty_sandboxes_on_a_cold_cache_compile_a_file_once() {
    let (home, source) = (TempDir::new().unwrap(), returning(7));
    let (Compiler::Child { program, args }, log) = (child_compiler(), home.path().join("log"))
    else {
        unreachable!()
    };
    let counting =
        ["-c".into(), r#"echo >> "$0"; exec "$@""#.into(), log.clone().into(), program.into()];
    let counting =
        Compiler::Child { program: "/bin/sh".into(), args: [&counting[..], &args].concat() };
    let load = async |_| go(&sandbox(&home, counting.clone()).load(&source).await.unwrap()).await;
    assert_eq!(join_all((0..20).map(load)).await, ["7"; 20]);
    assert_eq!(fs::read_to_string(log).unwrap(), "\n");
    assert_eq!(entries(&home).len(), 2, "code and manifest, and no scratch");
}

#[tokio::test]
async fn a_full_cache_drops_what_was_used_longest_ago() {
    let home = TempDir::new().unwrap();
    let mut options = Options::new(home.path().join("cache"), Compiler::InProcess);
    options.cache_mb = 1;
    let sandbox = crate::support::open(options).unwrap();
    let [used, unused, new] = ["a", "b", "c"]
        .map(|it| wat::function(&format!(r#"(data "{}")"#, it.repeat(400_000)), "i32.const 7"));
    for (source, hours) in [(&used, 2), (&unused, 1)] {
        sandbox.load(source).await.unwrap();
        let then = SystemTime::now() - Duration::from_hours(hours);
        let own =
            entries(&home).into_iter().filter(|it| it.to_str().unwrap().contains(source.digest()));
        own.for_each(|it| fs::File::open(it).unwrap().set_modified(then).unwrap());
    }
    fs::write(home.path().join("cache/not-ours"), vec![0; 2 << 20]).unwrap();
    assert!(sandbox.load_cached(used.digest()).await.is_some());
    sandbox.load(&new).await.unwrap();
    for (source, is_kept) in [(&used, true), (&unused, false), (&new, true)] {
        assert_eq!(sandbox.load_cached(source.digest()).await.is_some(), is_kept);
    }
    assert!(home.path().join("cache/not-ours").exists());
}

#[tokio::test]
async fn the_cache_may_be_deleted_under_a_running_sandbox() {
    let home = TempDir::new().unwrap();
    let sandbox = sandbox(&home, child_compiler());
    let seven = sandbox.load(&returning(7)).await.unwrap();
    fs::remove_dir_all(home.path().join("cache")).unwrap();
    assert_eq!(go(&seven).await, "7");
    assert_eq!(go(&sandbox.load(&returning(8)).await.unwrap()).await, "8");
}
