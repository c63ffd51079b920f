//! A program that runs on between requests. It may be started before a call, and serve several.
//!
//! It has a network only while a call is attached, and keeps nothing in its cache. What it has
//! written is staged at the end of each call, ignored by git or not.

use std::io;
use std::net::Shutdown;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use paddock_policy::GuestPath;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use super::cache::Cache;
use super::common::{cannot_prepare, first_notes, off_thread, stage};
use super::folders::{self, Time};
use super::job::{Ending, Limit, MAX_OUTPUT_MB};
use super::process::{Helper, read_report, reported};
use super::proxy::Proxy;
use super::snapshot::Snapshot;
use super::view::View;
use crate::Limits;
use crate::exec::programs::{Command, Pipes, Programs, Stop};
use crate::files::Files;
use crate::files::export::{Area, Export, Masks};
use crate::files::import::{Import, Left};
use crate::files::sight::Sight;
use crate::net::RequestQueue;

/// How many processes of one server run at once.
const SLOTS: usize = 64;
const STDERR_TAIL: usize = 2048;
/// How long a server that has failed may take to end, so that its status can be told.
const GRACE: Duration = Duration::from_millis(300);

/// Dropping it kills the program.
pub(crate) struct Server {
    layers: Arc<Layers>,
    proxy: Option<Proxy>,
    stderr: Arc<Mutex<Stderr>>,
    ending: watch::Receiver<Option<Ending>>,
    /// Its upper layers as they were last staged.
    written: Vec<(GuestPath, Left)>,
    /// When it was last known to find the files as they are.
    current_at: Time,
    _alive: oneshot::Sender<()>,
}

struct Layers {
    cache: Arc<Cache>,
    areas: Vec<Area>,
    masks: Masks,
    /// `None` if it is shown nothing.
    sight: Option<Sight>,
}

#[derive(Default)]
struct Stderr {
    tail: Vec<u8>,
    /// How many bytes have come since a call last began or ended.
    count: usize,
}

impl Server {
    /// Starts `command` on `files`, with no call attached.
    pub(crate) async fn start(
        programs: &Programs,
        command: Command,
        files: &mut Files,
    ) -> Result<(Self, Pipes), Stop> {
        let cache =
            Cache::acquire(&programs.cache, SLOTS).await.map_err(|it| cannot_prepare(&it))?;
        let proxy = programs.has_network.then(|| Proxy::new(None));
        let proxy = proxy.transpose().map_err(|it| cannot_prepare(&it))?;
        let certificate = proxy.as_ref().map(Proxy::certificate);
        // No other process has had this key, so whatever one has left is deleted.
        let own =
            Programs { cache_key: hex::encode(rand::random::<[u8; 16]>()), ..programs.clone() };
        let laid_out = off_thread(files, move |files| {
            let mut export = Export::listing();
            let view =
                View::prepare(files, cache, &own, &command, certificate.as_deref(), &mut export)?;
            let (cache, areas, started) = view.into_parts();
            let sight = own.has_files.then(|| Sight::of(files, &areas, &mut export));
            Ok((Layers { cache: cache.into(), areas, masks: export.masks, sight }, started))
        });
        let (layers, current_at) = laid_out.await?;

        let helper =
            Helper::spawn(&programs.helper, &layers.cache).map_err(|it| cannot_prepare(&it))?;
        let Helper { mut child, socket, closer, stdin } = helper;
        let stdout = child.stdout.take().ok_or_else(|| cannot_prepare(&"it has no stdout"))?;
        let ((_alive, mut dropped), (ended, ending)) = (oneshot::channel(), watch::channel(None));
        let stderr = Arc::<Mutex<Stderr>>::default();
        let (cache, served, printed) =
            (Arc::clone(&layers.cache), proxy.clone(), Arc::clone(&stderr));
        tokio::spawn(async move {
            let (mut tasks, pipe) = (JoinSet::new(), child.stderr.take());
            let report = async {
                Ok(read_report(&socket, served.as_ref(), &mut tasks).await.unwrap_or_default())
            };
            let read = async { tokio::try_join!(report, read_stderr(pipe, &printed)) };
            let read = tokio::select! {
                read = read => Some(read),
                _ = &mut dropped => None,
            };
            let _ = closer.shutdown(Shutdown::Write);
            let Ok(status) = child.wait().await else { return };
            if let Some(read) = read {
                ended.send_replace(Some(
                    read.map_or_else(Ending::Killed, |(it, ())| reported(&it, status)),
                ));
                // Its last writes may yet be collected.
                let _ = dropped.await;
            }
            // Whatever stays behind, the next to use this slot deletes.
            tokio::task::spawn_blocking(move || {
                cache.tidy().and_then(|()| cache.empty(String::new()))
            });
        });
        let (layers, written) = (layers.into(), Vec::new());
        let server = Self { layers, proxy, stderr, ending, written, current_at, _alive };
        Ok((server, Pipes { stdin, stdout }))
    }

    /// Whether it runs, has missed no request, and finds just what the call of `files` would show it.
    pub(crate) async fn can_serve(&mut self, files: &mut Files) -> bool {
        if self.ending.borrow().is_some() || self.proxy.as_ref().is_some_and(Proxy::has_failures) {
            return false;
        }
        let (layers, written) = (Arc::clone(&self.layers), self.written.clone());
        let checked = off_thread(files, move |files| Ok(layers.check(files, &written))).await;
        checked.ok().and_then(|it| it.ok()?).map(|now| self.current_at = now).is_some()
    }

    /// Sends its requests to `requests`, or refuses them. Gives those that have failed so far.
    pub(crate) fn attach(&self, requests: Option<RequestQueue>) -> Vec<String> {
        self.stderr.lock().count = 0;
        self.proxy.as_ref().map(|proxy| proxy.attach(requests)).unwrap_or_default()
    }

    /// Stages what it has written, and says what was refused.
    pub(crate) async fn collect(
        &mut self,
        files: &mut Files,
        limits: Limits,
    ) -> Result<Vec<String>, Stop> {
        let (layers, current_at) = (Arc::clone(&self.layers), self.current_at);
        let earlier = std::mem::take(&mut self.written);
        let collected = off_thread(files, move |files| {
            let copies = layers.cache.run().join("copies");
            let mut snapshot = Snapshot::new(&copies, &limits);
            layers.copy(&copies, &mut snapshot).map_err(|error| {
                Stop::Failed(format!(
                    "the server's changes cannot be read, so nothing was written: {error}"
                ))
            })?;
            snapshot.add_deletions(earlier, &layers.areas);
            let notes =
                stage(Import::new(files, &layers.masks, current_at), &snapshot.scan, &limits)?;
            Ok((notes, snapshot.scan.changes))
        });
        let notes;
        (notes, self.written) = collected.await?;
        Ok(first_notes(notes))
    }

    /// How it has ended, if it does so within a moment, and the end of its stderr.
    pub(crate) async fn last_words(&mut self, limits: &Limits) -> (Option<String>, String) {
        drop(tokio::time::timeout(GRACE, self.ending.wait_for(Option::is_some)).await);
        let ending = self.ending.borrow().as_ref().map(|ending| match ending {
            Ending::NotStarted(problem) => problem.clone(),
            Ending::Exited { status, .. } => format!("it exited with status {status}"),
            Ending::Killed(limit) => limit.explain(limits),
        });
        (ending, String::from_utf8_lossy(&self.stderr.lock().tail).trim().to_owned())
    }
}

impl Layers {
    /// The time now, if these layers with `written` on top hold what `files` would be laid out as.
    fn check(&self, files: &mut Files, written: &[(GuestPath, Left)]) -> io::Result<Option<Time>> {
        let (unused, areas) = (self.cache.run().join("unused"), files.areas());
        self.cache.remove(&unused)?;
        let now = folders::create(&unused)?;
        if !areas.iter().map(|it| &it.host).eq(self.areas.iter().map(|it| &it.host)) {
            return Ok(None);
        }
        let Some(sight) = &self.sight else { return Ok(Some(now)) };
        let mut export = Export::listing();
        for (index, area) in areas.iter().enumerate() {
            files.export(area, &unused.join(index.to_string()), &mut export)?;
        }
        Ok(sight.matches(written, &Sight::of(files, &areas, &mut export), files).then_some(now))
    }

    fn copy(&self, copies: &Path, snapshot: &mut Snapshot<'_>) -> io::Result<()> {
        self.cache.remove(copies)?;
        folders::create(copies)?;
        let mut areas = self.areas.iter().enumerate();
        areas.try_for_each(|(index, area)| snapshot.add(&self.cache.upper(index), &area.at))
    }
}

/// Reads to the end, unless there is too much at a time.
async fn read_stderr(pipe: Option<ChildStderr>, stderr: &Mutex<Stderr>) -> Result<(), Limit> {
    let (Some(mut pipe), mut buffer) = (pipe, vec![0; 16 << 10]) else { return Ok(()) };
    while let Ok(read @ 1..) = pipe.read(&mut buffer).await {
        let Stderr { tail, count } = &mut *stderr.lock();
        tail.extend_from_slice(&buffer[..read]);
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL));
        *count += read;
        if *count > MAX_OUTPUT_MB << 20 {
            return Err(Limit::Output);
        }
    }
    Ok(())
}
