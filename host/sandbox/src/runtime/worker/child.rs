//! The `main` of a worker.

use std::convert::Infallible;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, io};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use tokio::runtime::{Builder, Runtime};

use super::channel::Channel;
use super::http::ToHost;
use super::protocol::{Message, Ready, VARIABLE};
use crate::files::{FileId, FileOp, FileReply};
use crate::net::Requests;
use crate::runtime::confinement::{self, Role};
use crate::runtime::engines::Engines;
use crate::runtime::instance::Instance;
use crate::runtime::job::{Crash, Ended, Returned, Setup, Task};
use crate::runtime::linked::Linked;
use crate::runtime::message::{Broker, Reply, Request};
use crate::runtime::{Failure, LoadError, text};

/// Whether a sandbox started this process as its [`Options::worker`](crate::runtime::Options::worker).
pub fn is_worker() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// The `main` of that worker. It confines the calling process for good, so call it before anything
/// is opened, printed or started, and nothing else afterwards. It fails at once unless a sandbox
/// started the process.
pub fn worker_main() -> ExitCode {
    let Some(Err(error)) = is_worker().then(|| Confined::start()?.serve()) else {
        return ExitCode::FAILURE;
    };
    if error.kind() == io::ErrorKind::UnexpectedEof { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// All that a worker has once it is confined.
pub(super) struct Confined {
    pub main: Channel,
    pub http: Channel,
    runtime: Runtime,
    engines: Arc<Engines>,
}

impl Confined {
    /// Confines this process, and tells the host whether that has worked.
    pub(super) fn start() -> io::Result<Self> {
        confinement::close_inherited()?;
        let mut main = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
        let http = Channel::new(io::stdout().as_fd().try_clone_to_owned()?.into())?;
        let confined = confine();
        let ready: Ready = confined.as_ref().map(drop).map_err(|it| LoadError::host(it).into());
        main.send_blocking(&ready)?;
        let (runtime, engines) = confined?;
        Ok(Self { main, http, runtime, engines })
    }

    /// Runs one job after another, until the host hangs up.
    fn serve(self) -> io::Result<Infallible> {
        let Self { mut main, http, runtime, engines } = self;
        let linked = Linked::new(engines, &main.receive_blocking::<ByteBuf>()?);
        let (code, ready): (_, Ready) = match linked {
            Ok(code) => (Some(code), Ok(())),
            Err(error) => (None, Err(error.into())),
        };
        main.send_blocking(&ready)?;
        let code = code.ok_or_else(|| io::Error::other("the plugin cannot be linked"))?;
        let (broker, http) = (
            Arc::new(RemoteBroker { channel: Mutex::new(main), end: Mutex::default() }),
            Arc::new(ToHost(http.into())),
        );
        loop {
            let (setup, task): (Setup, Task) = broker.channel.lock().receive_blocking()?;
            runtime.block_on(async {
                let (requests, limits) = (Requests::new(http.clone(), &setup.limits), setup.limits);
                let mut instance =
                    Instance::new(&code, setup, broker.clone(), requests, None).await;
                let ended = match &mut instance {
                    Ok(instance) => instance.run(&task).await,
                    Err(failure) => Err(failure.clone()),
                };
                // The host goes on while the instance is dropped.
                broker
                    .channel
                    .lock()
                    .send_blocking(&Message::Ended(report(ended, limits.output_bytes())))
            })?;
            // What the instance left open is closed with its call.
            broker.channel.lock().discard_queued();
        }
    }
}

/// Threads and descriptors are made between the two steps, since the second forbids that.
fn confine() -> io::Result<(Runtime, Arc<Engines>)> {
    confinement::become_worker()?;
    confinement::drop_rights()?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let engines = Engines::start(1).map_err(io::Error::other)?;
    confinement::filter_calls(Role::Worker)?;
    Ok((runtime, Arc::new(engines)))
}

/// Leaves of an answer enough for the host to see that it must cut it.
fn report(ended: Result<Ended, Failure>, output_bytes: usize) -> Ended {
    let mut ended = ended.unwrap_or_else(|failure| Ended {
        result: Err(Crash::Trap(failure.to_string())),
        was_refused_memory: false,
    });
    if let Ok(Returned::Answer(Ok(answer) | Err(answer))) = &mut ended.result {
        *answer = text::cut(std::mem::take(answer), output_bytes + char::MAX_LEN_UTF8, "");
    }
    ended
}

/// The broker in the host. The whole worker waits for each reply, as its guest does.
struct RemoteBroker {
    channel: Mutex<Channel>,
    /// The file and offset at which the last message was told that a file ends. A guest reads there
    /// next, and has done nothing since that could change the answer.
    end: Mutex<Option<(FileId, u64)>>,
}

#[async_trait]
impl Broker for RemoteBroker {
    async fn ask(&self, request: Request) -> Result<Reply, Failure> {
        self.ask_now(request)
    }

    fn ask_now(&self, request: Request) -> Result<Reply, Failure> {
        let reads = match request {
            Request::File(FileOp::Read { file, offset, length: 1.. }) => Some((file, offset)),
            _ => None,
        };
        let mut end = self.end.lock();
        if end.take().is_some_and(|end| Some(end) == reads) {
            return Ok(Reply::File(Ok(FileReply::Read { bytes: Vec::new(), ended: true })));
        }
        let mut channel = self.channel.lock();
        channel.send_blocking(&Message::Ask(request)).map_err(Failure::host)?;
        let reply = channel.receive_blocking().map_err(Failure::host)?;
        if let Reply::File(Ok(FileReply::Read { bytes, ended: true })) = &reply {
            *end = reads.map(|(file, offset)| (file, offset.saturating_add(bytes.len() as u64)));
        }
        Ok(reply)
    }

    fn tell(&self, request: Request) {
        // A close can leave with the next message. The rest must outlast a worker that is killed.
        let can_wait = matches!(request, Request::File(FileOp::Close(_)));
        let (mut channel, message) = (self.channel.lock(), Message::Tell(request));
        *self.end.lock() = None;
        // If the host has gone, this process is being killed.
        let _ = if can_wait { channel.queue(&message) } else { channel.send_blocking(&message) };
    }
}
