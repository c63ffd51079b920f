//! Starting a worker, and giving it its plugin.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{io, thread};

use serde_bytes::Bytes;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::channel::Channel;
use super::protocol::{MAX_READY, Ready, VARIABLE};
use crate::runtime::LoadError;
use crate::runtime::confinement::Process;

/// A worker's argument. A program that is no worker is likely to refuse it and exit.
const ARGUMENT: &str = "--paddock-plugin";
/// How long a worker may take to confine itself and link its plugin, on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the host waits to learn why a worker has hung up.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// A worker that has no plugin yet.
pub(super) struct Blank {
    main: Channel,
    http: Channel,
    started: oneshot::Receiver<io::Result<Process>>,
    exited: oneshot::Receiver<ExitStatus>,
}

/// A worker with a plugin. Dropping it kills it.
pub(super) struct Worker {
    pub main: Channel,
    pub http: Channel,
    pub process: Process,
    exited: oneshot::Receiver<ExitStatus>,
}

impl Blank {
    /// Starts `program` without waiting for it.
    pub(super) fn spawn(program: &Path) -> io::Result<Self> {
        let ((main, its_main), (http, its_http)) = (UnixStream::pair()?, UnixStream::pair()?);
        let mut command = Command::new(program);
        command
            .arg(ARGUMENT)
            .env_clear()
            .env(VARIABLE, "1")
            .stdin(OwnedFd::from(its_main))
            .stdout(OwnedFd::from(its_http))
            .stderr(Stdio::null())
            // Ctrl-C is the host's to handle.
            .process_group(0);
        let ((on_start, started), (on_exit, exited)) = (oneshot::channel(), oneshot::channel());
        // The kernel kills a worker when the thread that started it ends, so each has its own.
        let parent = thread::Builder::new().name("paddock-parent".into());
        parent.spawn(move || watch(command, on_start, on_exit))?;
        Ok(Self { main: Channel::new(main)?, http: Channel::new(http)?, started, exited })
    }

    pub(super) fn is_alive(&self) -> bool {
        self.exited.is_empty()
    }

    /// Waits until it is confined, and only then sends it `artifact` to link.
    pub(super) async fn assign(self, artifact: &[u8]) -> Result<Worker, LoadError> {
        let Self { main, http, started, exited } = self;
        let process = started.await.map_err(LoadError::host)?.map_err(|error| {
            LoadError::host(format!("cannot start a worker for the plugin: {error}"))
        })?;
        let mut worker = Worker { main, http, process, exited };
        let failure = |fate| format!("the plugin's worker {fate}");
        let confined = worker.ready(None).await.map_err(|fate| LoadError::Host(failure(fate)))?;
        confined.map_err(|rejection| LoadError::host(LoadError::from(rejection)))?;
        // From here on the file is the likelier cause.
        worker.ready(Some(artifact)).await.map_err(|fate| LoadError::Invalid(failure(fate)))??;
        Ok(worker)
    }
}

fn watch(
    mut command: Command,
    on_start: oneshot::Sender<io::Result<Process>>,
    on_exit: oneshot::Sender<ExitStatus>,
) {
    let spawned = command.spawn();
    // It holds the worker's ends of the sockets, which must close when the worker ends.
    drop(command);
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => return drop(on_start.send(Err(error))),
    };
    let process = Process::of(&child).inspect_err(|_| drop(child.kill()));
    // If nobody wants the worker any more, this kills it.
    drop(on_start.send(process));
    if let Ok(status) = child.wait() {
        let _ = on_exit.send(status);
    }
}

impl Worker {
    /// Sends it any `artifact` and waits for its word, or else gives its [fate](Self::fate).
    async fn ready(&mut self, artifact: Option<&[u8]>) -> Result<Ready, String> {
        let ready = async {
            if let Some(artifact) = artifact {
                self.main.send(&Bytes::new(artifact)).await?;
            }
            self.main.receive(MAX_READY).await
        };
        match timeout(START_TIMEOUT, ready).await {
            Ok(Ok(ready)) => Ok(ready),
            Ok(Err(error)) => Err(self.fate(&error).await),
            Err(_) => Err(format!("did not start within {START_TIMEOUT:?}")),
        }
    }

    /// Whether it is alive, and has said nothing out of turn.
    pub(super) fn is_quiet(&mut self) -> bool {
        self.main.is_quiet() && self.http.is_quiet()
    }

    /// Completes "the worker …", after `error` on one of its sockets.
    pub(super) async fn fate(&mut self, error: &io::Error) -> String {
        if error.kind() == io::ErrorKind::InvalidData {
            return format!("was stopped, because {error}");
        }
        match timeout(EXIT_TIMEOUT, &mut self.exited).await {
            Ok(Ok(status)) => format!("died ({status})"),
            Ok(Err(_)) | Err(_) => format!("was lost: {error}"),
        }
    }
}
