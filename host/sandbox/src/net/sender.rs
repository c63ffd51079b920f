//! The task that takes a call's requests past the guard, one after another.
//!
//! It is a task of its own so that nothing the guest drops can cut a prompt or a record short.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use paddock_policy::Request;
use tokio::sync::{mpsc, oneshot, watch};
use wasmtime_wasi_http::{Error as GuestError, RequestOptions, WasiBody};

use super::egress::{Egress, IDLE_TIMEOUT, Outgoing};
use super::request::{self, Rejection};
use super::{Response, Secret, SendError, mebibytes};
use crate::{Access, Guard, Limits, Refusal, RequestRuling, Ruling};

/// What the guest gets for a request.
pub(super) type Answer = Result<http::Response<WasiBody>, GuestError>;

/// A request as the guest handed it over, perhaps with its body still to be written.
pub(super) struct Job {
    pub(super) request: http::Request<WasiBody>,
    pub(super) options: RequestOptions,
    pub(super) over_quota: bool,
    pub(super) answer: oneshot::Sender<Answer>,
}

/// All that a call's requests need.
#[derive(Clone)]
pub(super) struct HttpSender {
    pub(super) egress: Egress,
    pub(super) guard: Arc<dyn Guard>,
    pub(super) secrets: Vec<Secret>,
    pub(super) limits: Limits,
    pub(super) halt: mpsc::UnboundedSender<()>,
    /// Bytes of replies that the guest has neither read nor dropped.
    pub(super) unread: Arc<AtomicUsize>,
}

impl HttpSender {
    /// Serves `jobs` in the order in which the guest started them, until they end or the guard
    /// halts the call. `returned` changes once the guest can write no more.
    pub(super) async fn run(
        self,
        mut jobs: mpsc::Receiver<Job>,
        mut returned: watch::Receiver<bool>,
    ) -> Ruling {
        while let Some(Job { request, options, over_quota, answer }) = jobs.recv().await {
            let outcome = match self.admit(request, over_quota, &mut returned).await {
                Ok(request) => self.exchange(&request, options).await,
                Err(rejection) => Some(Err(rejection.into())),
            };
            let Some(outcome) = outcome else {
                // Nobody listens once the call is over.
                let _ = self.halt.send(());
                return Ruling::Halt;
            };
            // The guest is free to have walked away.
            let _ = answer.send(outcome);
        }
        Ruling::Allow
    }

    /// Reads the whole request, or tells the guard why there is none to judge.
    async fn admit(
        &self,
        request: http::Request<WasiBody>,
        over_quota: bool,
        returned: &mut watch::Receiver<bool>,
    ) -> Result<Request, Rejection> {
        let Limits { requests, memory_mb, body_mb, .. } = self.limits;
        let record = |access: Access<'_>, rejection: &Rejection| {
            self.guard.refused(access, Refusal::Sandbox(rejection.to_string()));
        };
        let (head, body) = request.into_parts();
        let request = request::parse(&head, &self.secrets)
            .inspect_err(|rejection| record(Access::Other(&request::describe(&head)), rejection))?;
        let body = if over_quota {
            Err(Rejection::TooMany(requests))
        } else if self.unread.load(Ordering::Relaxed) >= mebibytes(memory_mb) {
            Err(Rejection::Unread(memory_mb))
        } else {
            tokio::select! {
                biased;
                body = request::read_body(body, body_mb) => body,
                _ = returned.wait_for(|&returned| returned) => Err(Rejection::Unfinished),
            }
        };
        // A body that is dropped with its instance ends just as a finished one does.
        let body = returned.has_changed().map_err(|_| Rejection::Unfinished).and(body);
        let body = body.inspect_err(|rejection| record(Access::Http(&request), rejection))?;
        Ok(Request { body, ..request })
    }

    /// `None` when the guard halts the call.
    async fn exchange(&self, request: &Request, options: RequestOptions) -> Option<Answer> {
        let (private_address, key) = match self.guard.request(request).await {
            RequestRuling::Send { private_address, idempotency_key } => {
                (private_address, idempotency_key)
            }
            RequestRuling::Replay(reply) => return Some(self.hand_over(reply)),
            RequestRuling::Refuse => return Some(Err(GuestError::HttpRequestDenied)),
            RequestRuling::Halt => return None,
        };
        // Giving up early on a side effect would leave its outcome unknown.
        let wait = |wish: Option<Duration>| {
            wish.filter(|_| !request.has_effect())
                .map_or(IDLE_TIMEOUT, |wish| wish.min(IDLE_TIMEOUT))
        };
        let outgoing = Outgoing {
            request,
            private_address,
            idempotency_key: key.as_deref(),
            secrets: &self.secrets,
            body_mb: self.limits.body_mb,
            first_byte: wait(options.first_byte_timeout),
            between_bytes: wait(options.between_bytes_timeout),
        };
        let reply = self.egress.send(&outgoing).await;
        match self.guard.responded(request, reply.as_ref()).await {
            Ruling::Allow => Some(self.hand_over(reply)),
            Ruling::Refuse => Some(Err(GuestError::HttpRequestDenied)),
            Ruling::Halt => None,
        }
    }

    /// Depends only on what is recorded, so that a replayed reply looks like the first.
    fn hand_over(&self, reply: Result<Response, SendError>) -> Answer {
        let Response { status, headers, body, .. } = reply.map_err(|error| match error {
            SendError::Forbidden(_) => GuestError::DestinationIpProhibited,
            // The one code that carries words, which the model can act on.
            other => GuestError::InternalError(Some(other.to_string())),
        })?;
        let body = Full::new(Bytes::from_owner(Unread::new(body, &self.unread)));
        let head = http::Response::builder().status(status);
        let head = headers
            .into_iter()
            .fold(head, |head, (name, value)| head.header(name, value.as_bytes()));
        head.body(body.map_err(GuestError::from).boxed_unsync())
            .map_err(|_| GuestError::HttpProtocolError)
    }
}

/// A reply's body, counted for as long as the guest keeps it in the host's memory.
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
