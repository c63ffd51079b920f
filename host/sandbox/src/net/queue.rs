//! A call's requests, served one after another under its quota.
//!
//! A task of its own serves them, so that nothing the guest drops can cut a prompt or a record short.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http::request::Parts;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use wasmtime_wasi_http::{Error as GuestError, RequestOptions, WasiBody};

use super::{BodyError, Exchange, RequestError, Response, mebibytes};
use crate::{Limits, Ruling};

/// The most requests that wait for their turn.
const MAX_WAITING: usize = 256;

type Outcome = Result<Response, RequestError>;

/// The requests of one call. Dropping the last clone stops whatever is under way.
#[derive(Clone)]
pub(crate) struct Requests(Arc<Shared>);

struct Shared {
    exchange: Arc<dyn Exchange>,
    limits: Limits,
    /// Started by the first request.
    running: Mutex<Option<Running>>,
}

struct Running {
    queue: RequestQueue,
    returned: watch::Sender<bool>,
    task: JoinSet<Ruling>,
}

struct Job {
    head: Parts,
    body: Body,
    options: RequestOptions,
    over_quota: bool,
    answer: oneshot::Sender<Outcome>,
}

enum Body {
    /// Perhaps still to be written.
    Streamed(WasiBody),
    Whole(Result<Vec<u8>, BodyError>),
}

impl Requests {
    pub(crate) fn new(exchange: Arc<dyn Exchange>, limits: &Limits) -> Self {
        Self(Arc::new(Shared { exchange, limits: *limits, running: Mutex::default() }))
    }

    /// The queue that they join. [`Self::settle`] waits for every clone.
    pub(crate) fn queue(&self) -> RequestQueue {
        self.0.running.lock().get_or_insert_with(|| Running::start(&self.0)).queue.clone()
    }

    /// Once the guest has returned, sees through the requests that it did not wait for. Gives
    /// [`Ruling::Halt`] if the guard halted the call.
    pub(crate) async fn settle(&self) -> Ruling {
        let Some(Running { queue, returned, mut task }) = self.0.running.lock().take() else {
            return Ruling::Allow;
        };
        drop(queue);
        returned.send_replace(true);
        task.join_next().await.and_then(Result::ok).unwrap_or(Ruling::Halt)
    }

    /// Stops whatever is under way.
    pub(super) fn stop(&self) {
        self.0.running.lock().take();
    }
}

impl Running {
    fn start(Shared { exchange, limits, .. }: &Shared) -> Self {
        let (jobs, waiting) = mpsc::channel(MAX_WAITING);
        let queue = RequestQueue { jobs, quota: limits.requests, attempts: Arc::default() };
        let returned = watch::Sender::new(false);
        let mut task = JoinSet::new();
        task.spawn(serve(Arc::clone(exchange), *limits, waiting, returned.subscribe()));
        Self { queue, returned, task }
    }
}

/// The way to a call's [`Exchange`]. After a halt no answer comes, since whoever asked must not
/// run on, not even to handle an error.
#[derive(Clone)]
pub(crate) struct RequestQueue {
    jobs: mpsc::Sender<Job>,
    quota: u32,
    attempts: Arc<Mutex<u64>>,
}

impl RequestQueue {
    /// Queues `request` at once.
    pub(crate) fn send(
        &self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> impl Future<Output = Result<http::Response<WasiBody>, GuestError>> + use<> {
        let (head, body) = request.into_parts();
        let answer = answer(self.enqueue(head, Body::Streamed(body), options));
        async move { hand_over(answer.await?) }
    }

    /// The same, for a request that a worker has read.
    #[cfg_attr(windows, expect(dead_code, reason = "no worker starts here"))]
    pub(crate) fn send_whole(
        &self,
        head: Parts,
        body: Result<Vec<u8>, BodyError>,
        options: RequestOptions,
    ) -> impl Future<Output = Outcome> + use<> {
        answer(self.enqueue(head, Body::Whole(body), options))
    }

    fn enqueue(
        &self,
        head: Parts,
        body: Body,
        options: RequestOptions,
    ) -> Result<oneshot::Receiver<Outcome>, RequestError> {
        let mut attempts = self.attempts.lock();
        // Only the first request past the quota is recorded, or a guest could flood the record.
        if *attempts > self.quota.into() {
            return Err(RequestError::OverLimit);
        }
        let (answer, answered) = oneshot::channel();
        let over_quota = *attempts == u64::from(self.quota);
        let job = Job { head, body, options, over_quota, answer };
        if let Err(mpsc::error::TrySendError::Full(_)) = self.jobs.try_send(job) {
            return Err(RequestError::OverLimit);
        }
        *attempts += 1;
        Ok(answered)
    }
}

async fn answer(queued: Result<oneshot::Receiver<Outcome>, RequestError>) -> Outcome {
    let Ok(outcome) = queued?.await else { return std::future::pending().await };
    outcome
}

/// Serves `jobs` in the order in which the guest started them, until they end or the guard halts
/// the call. `returned` changes once the guest can write no more.
async fn serve(
    exchange: Arc<dyn Exchange>,
    limits: Limits,
    mut jobs: mpsc::Receiver<Job>,
    mut returned: watch::Receiver<bool>,
) -> Ruling {
    let unread = Arc::new(AtomicUsize::new(0));
    while let Some(Job { head, body, options, over_quota, answer }) = jobs.recv().await {
        let body = if over_quota {
            Err(BodyError::TooManyRequests)
        } else if unread.load(Ordering::Relaxed) >= mebibytes(limits.memory_mb) {
            Err(BodyError::TooManyUnread)
        } else {
            tokio::select! {
                biased;
                body = body.read(mebibytes(limits.body_mb)) => body,
                _ = returned.wait_for(|&returned| returned) => Err(BodyError::Unfinished),
            }
        };
        // A body that is dropped with its instance ends just as a finished one does.
        let body = returned.has_changed().map_err(|_| BodyError::Unfinished).and(body);
        let Some(outcome) = exchange.exchange(head, body, options).await else {
            return Ruling::Halt;
        };
        let counted = |reply: Response| Response {
            body: Bytes::from_owner(Unread::new(reply.body, &unread)),
            ..reply
        };
        // The guest is free to have walked away.
        let _ = answer.send(outcome.map(counted));
    }
    Ruling::Allow
}

impl Body {
    /// Trailers are dropped, since nobody would have judged them.
    async fn read(self, limit: usize) -> Result<Vec<u8>, BodyError> {
        let mut stream = match self {
            Self::Whole(Ok(body)) if body.len() > limit => return Err(BodyError::TooLarge),
            Self::Whole(body) => return body,
            Self::Streamed(stream) => stream,
        };
        let mut whole = Vec::new();
        while let Some(frame) = stream.frame().await {
            let Ok(chunk) = frame.map_err(|_| BodyError::Unfinished)?.into_data() else { continue };
            if whole.len() + chunk.len() > limit {
                return Err(BodyError::TooLarge);
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole)
    }
}

/// Depends only on what is recorded, so that a replayed reply looks like the first.
fn hand_over(reply: Response) -> Result<http::Response<WasiBody>, GuestError> {
    let Response { status, headers, body, .. } = reply;
    let head = http::Response::builder().status(status);
    let head =
        headers.into_iter().fold(head, |head, (name, value)| head.header(name, value.as_bytes()));
    head.body(Full::new(body).map_err(GuestError::from).boxed_unsync())
        .map_err(|_| GuestError::HttpProtocolError)
}

/// A reply's body, counted for as long as the guest has neither read nor dropped it.
struct Unread {
    body: Bytes,
    total: Arc<AtomicUsize>,
}

impl Unread {
    fn new(body: Bytes, total: &Arc<AtomicUsize>) -> Self {
        total.fetch_add(body.len(), Ordering::Relaxed);
        Self { body, total: Arc::clone(total) }
    }
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.total.fetch_sub(self.body.len(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests;
