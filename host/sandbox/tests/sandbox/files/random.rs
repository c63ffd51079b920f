//! Random operations give the same results on our filesystem as on a plain folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use paddock_policy::GuestPath;
use paddock_sandbox::files::{ChangeSet, Held};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::world::{World, snapshot};

/// Few enough names that operations collide all the time.
const START: [&str; 6] = ["a/a/a", "a/a/b", "a/b", "a/c/", "b", "c/a"];

fn random_op(rng: &mut StdRng) -> Value {
    let mut path = || {
        let depth = *[1, 1, 2, 2, 2, 3].choose(rng).unwrap();
        (0..depth).map(|_| *["a", "b", "c"].choose(rng).unwrap()).collect::<Vec<_>>().join("/")
    };
    let (path, to) = (path(), path());
    let text = *["", "b", "x", "longer text"].choose(rng).unwrap();
    let (number, handle) = (rng.random_range(0..16), *["1", "2"].choose(rng).unwrap());
    let simple = ["read", "list", "stat", "mkdir", "create_new", "remove_file", "remove_dir"];
    match rng.random_range(0..20) {
        0..8 => json!({ "op": simple.choose(rng), "path": path }),
        8..12 => json!({ "op": "rename", "from": path, "to": to }),
        12 | 13 => json!({ "op": "write", "path": path, "text": text }),
        14 => json!({ "op": "append", "path": path, "text": text }),
        15 => json!({ "op": "write_at", "path": path, "offset": number, "text": text }),
        16 => json!({ "op": "set_len", "path": path, "len": number }),
        17 => json!({ "op": "open", "path": path, "handle": handle, "write": true }),
        18 => json!({ "op": "handle_write", "handle": handle, "text": text }),
        _ => json!({ "op": "handle_read", "handle": handle }),
    }
}

/// A seek to the end leaves wasi-libc's open stream where it was, on any host. A read of the whole
/// file gets there properly.
fn settled(op: Value) -> impl Iterator<Item = Value> {
    let read = json!({ "op": "handle_read", "handle": op["handle"] });
    (op["op"] == "handle_write").then_some(read).into_iter().chain([op])
}

/// What the probe would do, on the host.
fn perform(op: &Value, root: &Path, handles: &mut BTreeMap<String, File>) -> io::Result<Value> {
    let field = |name| op[name].as_str().unwrap_or_default();
    let (path, text) = (root.join(field("path")), field("text").as_bytes());
    let writable = || File::options().read(true).write(true).open(&path);
    let held = |position| {
        let mut file = handles.get(field("handle")).ok_or(ErrorKind::InvalidInput)?;
        file.seek(position).map(|_| file)
    };
    match field("op") {
        "read" => return Ok(fs::read_to_string(path)?.into()),
        "handle_read" => return Ok(io::read_to_string(held(SeekFrom::Start(0))?)?.into()),
        "list" => {
            let names = fs::read_dir(path)?.map(|entry| entry.unwrap().file_name());
            let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
            names.sort();
            return Ok(names.into());
        }
        "stat" if fs::metadata(&path)?.is_dir() => return Ok(json!({ "kind": "dir", "len": 0 })),
        "stat" => return Ok(json!({ "kind": "file", "len": fs::metadata(path)?.len() })),
        "mkdir" => fs::create_dir(path)?,
        "create_new" => drop(File::create_new(path)?),
        "remove_file" => fs::remove_file(path)?,
        "remove_dir" => fs::remove_dir(path)?,
        "rename" => fs::rename(root.join(field("from")), root.join(field("to")))?,
        "write" => fs::write(path, text)?,
        "append" => File::options().append(true).create(true).open(path)?.write_all(text)?,
        "write_at" => writable()?.write_all_at(text, op["offset"].as_u64().unwrap())?,
        "set_len" => writable()?.set_len(op["len"].as_u64().unwrap())?,
        "open" => drop(handles.insert(field("handle").to_owned(), writable()?)),
        "handle_write" => held(SeekFrom::End(0))?.write_all(text)?,
        other => unreachable!("{other}"),
    }
    Ok(Value::Null)
}

/// Performs `count` operations in both worlds, compares the results, and gives our changes.
async fn call(ours: &World, plain: &World, rng: &mut StdRng, seed: u64, count: usize) -> ChangeSet {
    let ops: Vec<_> = (0..count).flat_map(|_| settled(random_op(rng))).collect();
    let run = ours.run(&ops).await;
    let handles = &mut BTreeMap::new();
    for (index, (op, result)) in ops.iter().zip(&run.results).enumerate() {
        let expected = match perform(op, &plain.layout.root, handles) {
            Ok(value) => json!({ "ok": value }),
            Err(error) => json!({ "err": format!("{:?}", error.kind()) }),
        };
        // Systems disagree on which error comes first, but not on whether there is one.
        let exact = cfg!(target_os = "linux") || expected["err"].is_null();
        let same = if exact { *result == expected } else { result["err"].is_string() };
        assert!(same, "seed {seed}, operation {index}, {op}: {result} is not {expected}");
    }
    ChangeSet::from_bytes(&run.changes.to_bytes()).unwrap()
}

#[tokio::test]
async fn results_commits_and_undo_match_a_plain_folder() {
    let mut edits = 0;
    for seed in 0..60 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (ours, plain) = (World::with(&START), World::with(&START));
        let (tree, start) = (ours.tree(), snapshot(&ours.layout.root));
        let mut undo = Vec::new();
        for _call in 0..3 {
            let changes = call(&ours, &plain, rng, seed, 50).await;
            ours.commit(&changes).unwrap();
            assert_eq!(snapshot(&ours.layout.root), snapshot(&plain.layout.root), "seed {seed}");
            edits += changes.changes().len();
            undo.insert(0, changes.inverse());
        }
        let steps: Vec<_> = undo.iter().map(|changes| (&tree, changes)).collect();
        ours.journal().commit("undo", &steps).unwrap();
        assert_eq!(snapshot(&ours.layout.root), start, "seed {seed}");
    }
    assert!(edits > 500, "only {edits} edits were tried");
}

#[tokio::test]
async fn held_changes_look_and_land_like_a_plain_folder() {
    let mut edits = 0;
    for seed in 0..60 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut ours, plain) = (World::with(&START), World::with(&START));
        let (start, mut sum) = (snapshot(&ours.layout.root), ChangeSet::default());
        for _call in 0..10 {
            ours.held = Some(Held::new(sum.clone()));
            sum = sum.then(&call(&ours, &plain, rng, seed, 15).await).unwrap();
        }
        assert_eq!(snapshot(&ours.layout.root), start, "seed {seed}");
        let rebased = sum.rebased(&ours.tree());
        assert_eq!((&rebased.changes, &*rebased.conflicts), (&sum, &[][..]), "seed {seed}");

        ours.held = Some(Held::new(sum.clone()));
        let paths = ["", "a", "b", "c", "a/a", "a/b", "a/c", "b/a", "c/a", "a/a/a", "a/a/b"];
        let paths = paths.map(|path| GuestPath::parse(path).unwrap());
        let foreseen = paths.each_ref().map(|path| ours.view().fingerprint(path));
        ours.commit(&sum).unwrap();
        assert_eq!(snapshot(&ours.layout.root), snapshot(&plain.layout.root), "seed {seed}");
        assert_eq!(paths.map(|path| ours.tree().fingerprint(&path)), foreseen, "seed {seed}");
        ours.commit(&sum.inverse()).unwrap();
        assert_eq!(snapshot(&ours.layout.root), start, "seed {seed}");
        edits += sum.changes().len();
    }
    assert!(edits > 300, "only {edits} edits were tried");
}

#[tokio::test]
async fn change_sets_with_anothers_edit_between_them_do_not_add_up() {
    let world = World::with(&["a"]);
    let append = [super::world::append("a", "+")];
    let first = world.stage(&append).await;
    fs::write(world.host("a"), "mine").unwrap();
    assert_eq!(first.then(&world.stage(&append).await).unwrap_err().path.as_str(), "a");
}
