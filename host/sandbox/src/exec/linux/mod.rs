//! One run of a program, from laying out its files to staging its writes.

mod authority;
mod cache;
mod channel;
mod folders;
mod helper;
mod ignored;
mod job;
mod plan;
mod process;
mod proxy;
mod upper;
mod view;

use std::sync::Arc;

use self::cache::Cache;
pub(super) use self::helper::{helper_main, is_helper};
use self::job::Ending;
use self::process::Ended;
use self::proxy::Proxy;
use self::view::View;
use super::programs::{Command, Output, Programs, Stop};
use crate::files::{Files, Tree};
use crate::{Limits, NoAccess};

/// The status of a program that was killed, as a shell reports it.
const KILLED: u8 = 128 + 9;
const MAX_NOTES: usize = 10;

/// Runs `command` on `files`. It is stopped when `out_of_time` ends, or when this is dropped.
pub(crate) async fn run(
    programs: &Programs,
    mut command: Command,
    files: &mut Files,
    out_of_time: impl Future<Output = ()>,
) -> Result<Output, Stop> {
    let mut out_of_time = std::pin::pin!(out_of_time);
    let cache = tokio::select! {
        cache = Cache::acquire(&programs.cache) => cache.map_err(|it| cannot_prepare(&it))?,
        () = &mut out_of_time => {
            return Err(Stop::Refused("other calls kept all of the plugin's caches busy; try again".to_owned()));
        }
    };
    let proxy =
        command.requests.take().map(Proxy::new).transpose().map_err(|it| cannot_prepare(&it))?;
    let (stdin, limits) = (std::mem::take(&mut command.stdin), command.limits);
    let (owned, certificate) = (programs.clone(), proxy.as_ref().map(Proxy::certificate));
    let view = off_thread(files, move |files| {
        View::prepare(files, cache, &owned, &command, certificate.as_deref())
    });
    let view = view.await?;

    let running = process::run(&programs.helper, view.cache(), stdin, proxy.as_ref(), out_of_time);
    let Ended { ending, stdout, stderr } = running.await.map_err(|it| cannot_prepare(&it))?;
    let has_exited = matches!(ending, Ending::Exited { .. });
    let collected =
        off_thread(files, move |files| view.collect(files, has_exited, &limits)).await?;

    let (status, note) = match ending {
        Ending::NotStarted(problem) => return Err(Stop::Refused(problem)),
        Ending::Exited { status, left_children } => {
            let note = "the program left processes running when it ended, and they were killed";
            (status, left_children.then(|| note.to_owned()))
        }
        Ending::Killed(limit) => {
            let why = limit.explain(&limits);
            (
                KILLED,
                Some(format!(
                    "the program was killed, and none of its changes to the workspace were kept: {why}"
                )),
            )
        }
    };
    let refused = proxy.into_iter().flat_map(Proxy::into_notes);
    let mut notes: Vec<_> = note.into_iter().chain(refused).chain(collected).collect();
    if let Some(more @ 1..) = notes.len().checked_sub(MAX_NOTES) {
        notes.truncate(MAX_NOTES);
        notes.push(format!("and {more} more such notes"));
    }
    Ok(Output { status, stdout, stderr, notes })
}

pub(super) async fn check(programs: &Programs, tree: &Tree) -> Result<(), String> {
    let mut files =
        Files::new(Some(tree.clone()), Arc::new(NoAccess), &Limits::default(), true, None);
    let root = tree.root().ok_or("there is no workspace")?;
    let readable = plan::Readable::new(programs, root)?;
    programs.grants.iter().try_for_each(|grant| readable.find(grant.program()).map(drop))?;
    // A cache of its own, since one that was filled under other grants would be emptied.
    let programs = Programs { cache: programs.cache.join("check"), ..programs.clone() };
    match run(&programs, Command::default(), &mut files, std::future::pending()).await {
        Ok(Output { status: 0, .. }) => Ok(()),
        Ok(Output { notes, .. }) => Err(notes.join("; ")),
        Err(Stop::Refused(problem) | Stop::Failed(problem)) => Err(problem),
        Err(Stop::Halted | Stop::Conflict(_)) => Err("the check was interrupted".to_owned()),
    }
}

async fn off_thread<T: Send + 'static>(
    files: &mut Files,
    work: impl FnOnce(&mut Files) -> Result<T, Stop> + Send + 'static,
) -> Result<T, Stop> {
    let mut taken = files.take();
    let done = tokio::task::spawn_blocking(move || (work(&mut taken), taken)).await;
    let result;
    (result, *files) = done.map_err(|error| Stop::Failed(error.to_string()))?;
    result
}

fn cannot_prepare(error: &dyn std::fmt::Display) -> Stop {
    Stop::Refused(format!("the program could not be started: {error}"))
}
