//! `untrusted` follows data through files: from a run whose diff nobody approved, to its readers.

use std::collections::HashSet;

use paddock_agent::StoreError;
use paddock_agent::run::{Call, Deed};
use paddock_policy::{Action, GuestPath, Marks, Verdict, Visibility};
use paddock_sandbox::files::ChangeSet;
use paddock_store::{Database, FileMark, Writer};

use super::context::CallContext;

/// How much of a cause is passed on. It would otherwise grow with each file that it goes through.
const MAX_CAUSE_CHARS: usize = 200;

/// Marks what the tree `root` is about to write. `marks` are `None` if a person approved the diff.
pub(super) async fn before_landing(
    store: &Database,
    root: String,
    marks: Option<Marks>,
    changes: &ChangeSet,
) -> Result<(), StoreError> {
    let cause = marks.and_then(|marks| marks.untrusted);
    let writer =
        cause.map(|cause| Writer { run_id: root, cause: format!("{cause:.MAX_CAUSE_CHARS$}") });
    let changes = changes.without_state().changes();
    if changes.is_empty() { Ok(()) } else { store.mark_files(changes, writer).await }
}

/// Why a run that is shown one of `files` is untrusted, if it is.
pub(super) async fn of_files(
    store: &Database,
    files: &[&GuestPath],
) -> Result<Option<String>, StoreError> {
    find(store, files, &[]).await
}

/// The same for what a call has read and listed so far. A writer marks before it commits, so asking
/// after the reads misses none.
pub(super) async fn of_reads(context: &CallContext) -> Result<Option<String>, StoreError> {
    let recorded = |call: &Call| {
        let seen = call.accesses.iter().filter(|it| it.decision.verdict != Verdict::Deny);
        Vec::from_iter(seen.map(|it| it.deed.clone()))
    };
    let mut deeds = context.read(recorded);
    deeds.extend(context.unlisted.lock().deeds());
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for deed in &deeds {
        match deed {
            Deed::Action(Action::Read { path }) => files.push(path),
            Deed::List(folder) => folders.push(folder),
            _ => {}
        }
    }
    find(&context.services.store, &files, &folders).await
}

/// The same for a program of the call's, which counts as having read all that it could.
pub(super) async fn of_program(context: &CallContext) -> Result<Option<String>, StoreError> {
    let is_visible = |mark: &&FileMark| {
        let visibility = |path| context.policy().visibility(context.plugin(), &path);
        GuestPath::parse(&mark.path).map(visibility) != Ok(Visibility::Hidden)
    };
    let marks = context.services.store.all_file_marks().await?;
    Ok(marks.iter().find(is_visible).map(|mark| cause("run a program that could read", mark)))
}

async fn find(
    store: &Database,
    files: &[&GuestPath],
    folders: &[&GuestPath],
) -> Result<Option<String>, StoreError> {
    if files.is_empty() && folders.is_empty() {
        return Ok(None);
    }
    let marks = store.file_marks(files, folders).await?;
    if marks.is_empty() {
        return Ok(None);
    }
    let [files, folders] =
        [files, folders].map(|paths| paths.iter().map(|it| it.as_str()).collect::<HashSet<_>>());
    let read = marks.iter().find(|mark| files.contains(&*mark.path));
    let listed =
        || marks.iter().find(|mark| mark.folder.as_deref().is_some_and(|it| folders.contains(it)));
    Ok(read
        .map(|mark| cause("read", mark))
        .or_else(|| listed().map(|mark| cause("listed the folder of", mark))))
}

fn cause(verb: &str, FileMark { path, run_id, cause, .. }: &FileMark) -> String {
    format!("{verb} {path}, which run {run_id} wrote unreviewed after it had {cause}")
}
