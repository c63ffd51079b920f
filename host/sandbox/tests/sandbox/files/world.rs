//! A workspace on disk, a guard backed by the real policy, and the probe to run against them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use paddock_policy::{Change, ChangeKind, Grants, PathPattern};
use paddock_sandbox::files::{ChangeSet, CommitError, Held, Journal, Layout, Tree};
use paddock_sandbox::runtime::Failure;
use paddock_sandbox::{Limits, Ruling};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Event, Recorder, probe, probe_call};

pub(super) const DENIED: &str = "PermissionDenied";

/// Runs whenever the guard is asked about a read, and rules on it.
type OnRead = Arc<dyn Fn(&str) -> Ruling + Send + Sync>;

/// Everything is granted until a test says otherwise.
pub(super) struct World {
    folder: TempDir,
    pub(super) layout: Layout,
    pub(super) grants: Grants,
    pub(super) limits: Limits,
    pub(super) on_read: OnRead,
    pub(super) tool: &'static str,
    /// What calls find on top of the disk.
    pub(super) held: Option<Held>,
}

impl World {
    /// Each file holds its own path. A path that ends in a slash is a folder.
    pub(super) fn with(paths: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut layout = Layout::default();
        layout.root = folder.path().join("root");
        layout.sealed = vec![".paddock".into(), "paddock.yaml".into()];
        layout.frozen = vec!["plugins".into(), "prompts/system.md".into()];
        fs::create_dir(&layout.root).unwrap();
        let (grants, limits) = Default::default();
        let on_read = Arc::new(|_: &str| Ruling::Allow);
        let world = Self { folder, layout, grants, limits, on_read, tool: "run", held: None };
        for path in paths {
            let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
            fs::create_dir_all(world.host(parent)).unwrap();
            if !name.is_empty() {
                fs::write(world.host(path), path).unwrap();
            }
        }
        world.granting(&[], &["**"])
    }

    pub(super) fn granting(mut self, read: &[&str], write: &[&str]) -> Self {
        [self.grants.read, self.grants.write] = [read, write].map(patterns);
        self
    }

    pub(super) fn hiding(mut self, hide: &[&str]) -> Self {
        self.grants.hide = patterns(hide);
        self
    }

    pub(super) fn mounting(mut self, name: &str, host: &str) -> Self {
        self.layout.mounts.insert(name.to_owned(), host.into());
        self
    }

    pub(super) fn linking(self, path: &str, target: impl AsRef<Path>) -> Self {
        symlink(target, self.host(path)).unwrap();
        self
    }

    pub(super) fn host(&self, path: &str) -> PathBuf {
        self.layout.root.join(path)
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.host(path)).ok()
    }

    pub(super) fn tree(&self) -> Tree {
        let tree = Tree::open(self.layout.clone()).unwrap();
        if self.grants.state { tree.with_state(".paddock/state/probe".into()) } else { tree }
    }

    /// The tree as calls find it.
    pub(super) fn view(&self) -> Tree {
        self.held.clone().map_or_else(|| self.tree(), |held| self.tree().with_held(held))
    }

    pub(super) fn journal(&self) -> Journal {
        Journal::open(self.folder.path().join("journal")).unwrap()
    }

    pub(super) fn commit(&self, changes: &ChangeSet) -> Result<(), CommitError> {
        self.journal().commit(&rand::random::<u64>().to_string(), &[(&self.tree(), changes)])
    }

    pub(super) async fn try_run(&self, ops: &[Value]) -> Result<Run, Failure> {
        let on_read = self.on_read.clone();
        let mut guard = Recorder::default()
            .grant(|grants| grants.clone_from(&self.grants))
            .on_read(move |path| Some(on_read(path.as_str())));
        guard.unlisted.push("unlisted");
        let guard = guard.shared();
        let mut call = probe_call(guard.clone(), ops.into());
        (call.tool, call.tree, call.limits) = (self.tool.into(), Some(self.view()), self.limits);
        let success = probe().await.call(call).await.result?;
        let results = serde_json::from_str(&success.output).unwrap();
        Ok(Run { results, changes: success.changes, events: guard.events() })
    }

    pub(super) async fn run(&self, ops: &[Value]) -> Run {
        self.try_run(ops).await.unwrap()
    }

    /// The changes of operations that must all succeed.
    pub(super) async fn stage(&self, ops: &[Value]) -> ChangeSet {
        let run = self.run(ops).await;
        assert!(run.results.iter().all(|result| result["err"].is_null()), "{run:#?}");
        run.changes
    }

    /// `refused` must be denied, reported once with `words`, and stage nothing. `allowed` must work.
    pub(super) async fn twins(&self, refused: Value, words: &str, allowed: Value) {
        self.refuses(refused, words).await;
        self.stage(&[allowed]).await;
    }

    pub(super) async fn refuses(&self, op: Value, words: &str) {
        let run = self.run(std::slice::from_ref(&op)).await;
        assert_eq!(run.outcomes(), [DENIED], "{op}: {run:#?}");
        assert!(
            matches!(&run.logged("refused")[..], [one] if one.contains(words)),
            "{op}: {run:#?}"
        );
        assert!(run.changes.is_empty(), "{op}: {run:#?}");
    }
}

fn patterns(texts: &[&str]) -> Vec<PathPattern> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) results: Vec<Value>,
    pub(super) changes: ChangeSet,
    events: Vec<Event>,
}

impl Run {
    /// The value or the kind of error of each operation.
    pub(super) fn outcomes(&self) -> Vec<Value> {
        self.results
            .iter()
            .map(|result| result.get("ok").unwrap_or(&result["err"]).clone())
            .collect()
    }

    /// What the guard's method of that name was told.
    pub(super) fn logged(&self, method: &str) -> Vec<String> {
        let told = |event: &Event| match (method, event) {
            ("read", Event::Read(path)) | ("list", Event::List(path)) => Some(path.clone()),
            ("uses_state", Event::UsesState) => Some(String::new()),
            ("refused", Event::Refused(access, refusal)) => Some(format!("{access}: {refusal:?}")),
            _ => None,
        };
        self.events.iter().filter_map(told).collect()
    }
}

/// An operation of the probe that takes only a path.
pub(super) fn op(name: &str, path: &str) -> Value {
    json!({ "op": name, "path": path })
}

pub(super) fn read(path: &str) -> Value {
    op("read", path)
}

pub(super) fn write(path: &str, text: &str) -> Value {
    json!({ "op": "write", "path": path, "text": text })
}

pub(super) fn append(path: &str, text: &str) -> Value {
    json!({ "op": "append", "path": path, "text": text })
}

pub(super) fn rename(from: &str, to: &str) -> Value {
    json!({ "op": "rename", "from": from, "to": to })
}

/// One line for each change: `+created`, `~changed`, `-deleted` or `from>to`.
pub(super) fn summary(changes: &ChangeSet) -> Vec<String> {
    let line = |change: Change| {
        let path = format!("{}{}", change.path, if change.folder { "/" } else { "" });
        match change.kind {
            ChangeKind::Created => format!("+{path}"),
            ChangeKind::Changed => format!("~{path}"),
            ChangeKind::Deleted => format!("-{path}"),
            ChangeKind::Moved { from } => format!("{from}>{path}"),
        }
    };
    changes.changes().into_iter().map(line).collect()
}

pub(super) fn set_mode(path: PathBuf, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// Each entry below `root` with its mode and, for a file, its bytes.
pub(super) fn snapshot(root: &Path) -> BTreeMap<PathBuf, (u32, Option<Vec<u8>>)> {
    let mut found = BTreeMap::new();
    let mut ahead = vec![root.to_owned()];
    while let Some(folder) = ahead.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let meta = path.symlink_metadata().unwrap();
            let name = path.strip_prefix(root).unwrap().to_owned();
            found.insert(name, (meta.permissions().mode() & 0o7777, fs::read(&path).ok()));
            ahead.extend(meta.is_dir().then_some(path));
        }
    }
    found
}
