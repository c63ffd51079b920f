//! Takes a request past the guard, and sends it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::request::Parts;
use paddock_policy::Request;
use tokio::sync::mpsc;
use wasmtime_wasi_http::RequestOptions;

use super::egress::{Egress, IDLE_TIMEOUT, Outgoing};
use super::request::{self, Rejection};
use super::{BodyError, Exchange, RequestError, Response, Secret};
use crate::{Access, Guard, Limits, Refusal, RequestRuling, Ruling};

/// All that a call's requests need.
pub(crate) struct HttpSender {
    pub egress: Egress,
    pub guard: Arc<dyn Guard>,
    pub secrets: Vec<Secret>,
    pub limits: Limits,
    /// Gets a message when the guard halts the call.
    pub halt: mpsc::UnboundedSender<()>,
}

#[async_trait]
impl Exchange for HttpSender {
    async fn exchange(
        &self,
        head: Parts,
        body: Result<Vec<u8>, BodyError>,
        options: RequestOptions,
    ) -> Option<Result<Response, RequestError>> {
        let outcome = match self.admit(&head, body) {
            Ok(request) => self.send(&request, options).await,
            Err(rejection) => Some(Err(rejection.into())),
        };
        if outcome.is_none() {
            // Nobody listens once the call is over.
            let _ = self.halt.send(());
        }
        outcome
    }
}

impl HttpSender {
    /// Parses the request, or tells the guard why there is none to judge.
    fn admit(&self, head: &Parts, body: Result<Vec<u8>, BodyError>) -> Result<Request, Rejection> {
        let record = |access: Access<'_>, rejection: &Rejection| {
            self.guard.refused(access, Refusal::Sandbox(rejection.to_string()));
        };
        let request = request::parse(head, &self.secrets)
            .inspect_err(|rejection| record(Access::Other(&request::describe(head)), rejection))?;
        let body = body
            .map_err(|error| Rejection::of_body(error, &self.limits))
            .inspect_err(|rejection| record(Access::Http(&request), rejection))?;
        Ok(Request { body, ..request })
    }

    /// `None` when the guard halts the call.
    async fn send(
        &self,
        request: &Request,
        options: RequestOptions,
    ) -> Option<Result<Response, RequestError>> {
        let (private_address, key) = match self.guard.request(request).await {
            RequestRuling::Send { private_address, idempotency_key } => {
                (private_address, idempotency_key)
            }
            RequestRuling::Replay(reply) => return Some(reply.map_err(RequestError::Failed)),
            RequestRuling::Refuse => return Some(Err(RequestError::Denied)),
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
            Ruling::Allow => Some(reply.map_err(RequestError::Failed)),
            Ruling::Refuse => Some(Err(RequestError::Denied)),
            Ruling::Halt => None,
        }
    }
}
