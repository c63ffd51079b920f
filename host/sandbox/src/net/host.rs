//! Binds `wasi:http` to a call's sender.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};
use wasmtime_wasi_http::{
    Error as GuestError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks,
    WasiHttpView,
};

use super::request::Rejection;
use super::sender::{Answer, HttpSender, Job};
use super::{Egress, MAX_HEADER_BYTES, Secret};
use crate::{Guard, Limits, Ruling};

/// The name under which wasmtime-wasi-http links its types.
const TYPES: &str = "wasi:http/types@0.2.12";

/// The longest method, and the longest host with its port.
const MAX_NAME_BYTES: usize = 300;

/// The most requests that wait for their turn.
const MAX_WAITING: usize = 256;

/// The most bytes in one write to a body. Until its turn, a body holds two of them.
const CHUNK_BYTES: usize = 16 * 1024;

/// Adds `wasi:http`, and none of the interfaces that it builds on.
pub(crate) fn add_to_linker<T: WasiHttpView + 'static>(
    linker: &mut Linker<T>,
) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    let bounded = bound_names(linker.allow_shadowing(true));
    linker.allow_shadowing(false);
    bounded
}

/// Replaces the two setters that would keep a text of any length in the host's memory.
fn bound_names<T: WasiHttpView + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    let mut types = linker.instance(TYPES)?;
    types.func_wrap(
        "[method]outgoing-request.set-method",
        |mut store, (request, method): (Resource<OutgoingRequest>, Method)| {
            if matches!(&method, Method::Other(name) if name.len() > MAX_NAME_BYTES) {
                return Ok((Err(()),));
            }
            Ok((store.data_mut().http().set_method(request, method)?,))
        },
    )?;
    types.func_wrap(
        "[method]outgoing-request.set-authority",
        |mut store, (request, authority): (Resource<OutgoingRequest>, Option<String>)| {
            if authority.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
                return Ok((Err(()),));
            }
            Ok((store.data_mut().http().set_authority(request, authority)?,))
        },
    )
}

/// The network state of one call. Dropping it stops whatever is under way.
///
/// Drop it before the call's resource table, which holds the bodies that are still being written.
pub(crate) struct Net {
    ctx: WasiHttpCtx,
    hooks: Hooks,
}

struct Hooks {
    sender: HttpSender,
    /// Started by the first request.
    running: Option<Running>,
}

struct Running {
    queue: RequestQueue,
    returned: watch::Sender<bool>,
    task: JoinSet<Ruling>,
}

impl Net {
    /// `halt` gets a message when the guard halts the call. The guest then gets no more answers.
    pub(crate) fn new(
        egress: &Egress,
        guard: Arc<dyn Guard>,
        secrets: Vec<Secret>,
        limits: &Limits,
        halt: mpsc::UnboundedSender<()>,
    ) -> Self {
        let mut ctx = WasiHttpCtx::new();
        // Past this the guest traps, so a little too much is left for a refusal that it can handle.
        ctx.set_field_size_limit(MAX_HEADER_BYTES * 3 / 2);
        let (egress, unread) = (egress.clone(), Arc::default());
        let sender = HttpSender { egress, guard, secrets, limits: *limits, halt, unread };
        Self { ctx, hooks: Hooks { sender, running: None } }
    }

    pub(crate) fn view<'a>(&'a mut self, table: &'a mut ResourceTable) -> WasiHttpCtxView<'a> {
        WasiHttpCtxView { ctx: &mut self.ctx, hooks: &mut self.hooks, table }
    }

    /// The queue that the guest's own requests join. [`Self::settle`] waits for every clone.
    pub(crate) fn queue(&mut self) -> RequestQueue {
        self.hooks.queue().clone()
    }

    /// Once the guest has returned, sees through the requests that it did not wait for. Gives
    /// [`Ruling::Halt`] if the guard halted the call.
    pub(crate) async fn settle(&mut self) -> Ruling {
        let Some(Running { queue, returned, mut task }) = self.hooks.running.take() else {
            return Ruling::Allow;
        };
        drop(queue);
        returned.send_replace(true);
        task.join_next().await.and_then(Result::ok).unwrap_or(Ruling::Halt)
    }
}

impl Hooks {
    fn queue(&mut self) -> &RequestQueue {
        &self.running.get_or_insert_with(|| Running::start(self.sender.clone())).queue
    }
}

/// The way to a call's sender, under the call's quota.
#[derive(Clone)]
pub(crate) struct RequestQueue {
    jobs: mpsc::Sender<Job>,
    quota: u32,
    attempts: Arc<Mutex<u64>>,
}

impl RequestQueue {
    /// Queues `request` at once. After a halt the answer never comes, since whoever asked must not
    /// run on, not even to handle an error.
    pub(crate) fn send(
        &self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> impl Future<Output = Answer> + use<> {
        let answered = self.enqueue(request, options);
        async move {
            let Ok(answer) = answered?.await else { return std::future::pending().await };
            answer
        }
    }

    fn enqueue(
        &self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<oneshot::Receiver<Answer>, GuestError> {
        let mut attempts = self.attempts.lock();
        // Only the first request past the quota is recorded, or a guest could flood the record.
        if *attempts > self.quota.into() {
            return Err(Rejection::TooMany(self.quota).into());
        }
        let (answer, answered) = oneshot::channel();
        let job = Job { request, options, over_quota: *attempts == u64::from(self.quota), answer };
        if let Err(mpsc::error::TrySendError::Full(_)) = self.jobs.try_send(job) {
            return Err(GuestError::ConnectionLimitReached);
        }
        *attempts += 1;
        Ok(answered)
    }
}

impl Running {
    fn start(sender: HttpSender) -> Self {
        let (jobs, waiting) = mpsc::channel(MAX_WAITING);
        let queue = RequestQueue { jobs, quota: sender.limits.requests, attempts: Arc::default() };
        let returned = watch::Sender::new(false);
        let mut task = JoinSet::new();
        task.spawn(sender.run(waiting, returned.subscribe()));
        Self { queue, returned, task }
    }
}

type Pending<T> = Box<dyn Future<Output = Result<T, GuestError>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let answer = self.queue().send(request, options.unwrap_or_default());
        Box::new(async move { Ok((answer.await?, Box::new(async { Ok(()) }) as Pending<()>)) })
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        CHUNK_BYTES
    }
}

#[cfg(test)]
mod tests;
