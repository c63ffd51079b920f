//! One run of a program, from laying out its files to staging its writes.

mod authority;
mod cache;
mod channel;
mod common;
mod folders;
mod helper;
mod ignored;
mod job;
mod plan;
mod process;
mod proxy;
mod server;
mod snapshot;
mod upper;
mod view;

use std::sync::Arc;

use self::cache::Cache;
use self::common::{cannot_prepare, first_notes, off_thread};
pub(super) use self::helper::{helper_main, is_helper};
use self::job::Ending;
use self::process::Ended;
use self::proxy::Proxy;
pub(crate) use self::server::Server;
use self::view::View;
use super::programs::{Command, Output, Programs, Stop};
use crate::files::export::Export;
use crate::files::{Files, Tree};
use crate::{Limits, NoAccess};

/// The status of a program that was killed, as a shell reports it.
const KILLED: u8 = 128 + 9;
/// How many programs of one plugin run at once. Each has a cache to itself.
const SLOTS: usize = 4;

/// Runs `command` on `files`. It is stopped when `out_of_time` ends, or when this is dropped.
pub(crate) async fn run(
    programs: &Programs,
    mut command: Command,
    files: &mut Files,
    out_of_time: impl Future<Output = ()>,
) -> Result<Output, Stop> {
    let mut out_of_time = std::pin::pin!(out_of_time);
    let cache = tokio::select! {
        cache = Cache::acquire(&programs.cache, SLOTS) => cache.map_err(|it| cannot_prepare(&it))?,
        () = &mut out_of_time => {
            return Err(Stop::Refused("other calls kept all of the plugin's caches busy; try again".to_owned()));
        }
    };
    let proxy = command.requests.take().map(|requests| Proxy::new(Some(requests)));
    let proxy = proxy.transpose().map_err(|it| cannot_prepare(&it))?;
    let (stdin, limits) = (std::mem::take(&mut command.stdin), command.limits);
    let (owned, certificate) = (programs.clone(), proxy.as_ref().map(Proxy::certificate));
    let view = off_thread(files, move |files| {
        View::prepare(
            files,
            cache,
            &owned,
            &command,
            certificate.as_deref(),
            &mut Export::default(),
        )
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
    let refused = proxy.iter().flat_map(|proxy| proxy.attach(None));
    let notes = first_notes(note.into_iter().chain(refused).chain(collected).collect());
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
