//! A call's requests: each is on record before it leaves, and a restart is answered from that.

use std::sync::atomic::Ordering::Relaxed;

use paddock_agent::run::{Call, Deed, Event, Exchange, Outcome, Received, Sending};
use paddock_agent::{Durability, Halt};
use paddock_policy::{Action, Decision, MissingGrant, Request};
use paddock_sandbox::RequestRuling;
use paddock_sandbox::net::{Response, SendError};
use serde_json::json;

use super::context::request_digest;
use super::guard::CallGuard;

impl CallGuard {
    pub(super) async fn authorize_request(&self, request: &Request) -> Result<RequestRuling, Halt> {
        let context = &self.context;
        let ordinal = self.requests.fetch_add(1, Relaxed);
        let digest = request_digest(request);
        match context.read(|call| call.exchanges.get(&ordinal).cloned()) {
            Some(Exchange { sent, received: Some(received) }) if sent.digest == digest => {
                return self.replay(request, received).await;
            }
            Some(Exchange { sent, .. }) if sent.digest != digest => self.check_divergence()?,
            _ if self.was_asked_about_another(request, ordinal) => self.check_divergence()?,
            _ => {}
        }

        self.inherit_marks().await?;
        // Noted before a possible wait, so that the restart builds the same request.
        context.recorder.record(Event::Clocked(context.id, json!(self.clock.readings())));
        if !self.allows(&Action::Http(request.clone()), ordinal).await? {
            return Ok(RequestRuling::Refuse);
        }
        if context.read(|call| call.exchanges.keys().any(|later| *later > ordinal)) {
            self.check_divergence()?;
        }
        if context.cancel.is_cancelled() {
            return Err(Halt::Waiting);
        }

        let effect = request.has_effect();
        self.effect_under_way.send_replace(effect);
        let sending = Sending {
            ordinal,
            method: request.method.clone(),
            url: request.url.clone(),
            digest,
            effect,
        };
        context.recorder.record(Event::Sending(context.id, sending));
        context.recorder.save(if effect { Durability::Power } else { Durability::Process }).await?;
        Ok(RequestRuling::Send {
            private_address: context.policy().names_host(context.plugin(), request),
            idempotency_key: effect
                .then(|| format!("paddock-{}-{}-{ordinal}", context.recorder.id(), context.id)),
        })
    }

    pub(super) async fn receive(
        &self,
        request: &Request,
        reply: Result<&Response, &SendError>,
    ) -> Result<(), Halt> {
        let context = &self.context;
        let received = match reply {
            Ok(response) => {
                self.mark_if_secret_was_used(request, response);
                Received::Reply {
                    status: response.status,
                    blob: context.recorder.attach(response.to_bytes()),
                }
            }
            Err(error) => {
                if let SendError::Forbidden(reason) = error {
                    let mut refusal = Decision::refused_by_sandbox(reason);
                    refusal.missing_grant = Some(MissingGrant::for_private_address(request));
                    context.note(Deed::Action(Action::Http(request.clone())), &refusal);
                }
                let left = !matches!(error, SendError::Forbidden(_) | SendError::NotSent(_));
                Received::Failure { error: json!(error), left }
            }
        };
        context.recorder.record(Event::Received(context.id, received));
        context.recorder.save(Durability::Process).await?;
        match context.read(|call| call.unanswered_effect().map(unanswered)) {
            Some(unknown) => Err(Halt::Ended(unknown)),
            None => Ok(()),
        }
    }

    async fn replay(&self, request: &Request, received: Received) -> Result<RequestRuling, Halt> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            self.context.damaged(format!("a recorded reply cannot be read: {cause}"))
        };
        Ok(RequestRuling::Replay(match received {
            Received::Reply { blob, .. } => {
                let bytes = self.context.recorder.blob(&blob).await?;
                let response = Response::from_bytes(&bytes).map_err(|cause| unreadable(&cause))?;
                self.mark_if_secret_was_used(request, &response);
                Ok(response)
            }
            Received::Failure { error, .. } => {
                Err(serde_json::from_value(error).map_err(|cause| unreadable(&cause))?)
            }
        }))
    }

    fn mark_if_secret_was_used(&self, request: &Request, response: &Response) {
        let host = request.url.host_str().unwrap_or_default();
        if response.with_secret {
            self.mark_private(|| format!("fetched a reply from {host} with a secret"));
        }
    }

    /// Whether the last try waited at this point for an answer about a different request.
    fn was_asked_about_another(&self, request: &Request, ordinal: u32) -> bool {
        self.context.recorder.read(|run| {
            let asked =
                run.approvals_of(self.context.id).filter_map(|approval| approval.ask.attempt());
            let here = asked.filter_map(|attempt| match &attempt.action {
                Action::Http(asked) if attempt.ordinal == ordinal => Some(asked),
                _ => None,
            });
            here.last().is_some_and(|asked| asked != request)
        })
    }

    /// A restart may take another way, but only if the first way changed nothing.
    fn check_divergence(&self) -> Result<(), Halt> {
        self.context.read(Call::diverged).map_or(Ok(()), |outcome| Err(Halt::Ended(outcome)))
    }

    /// The outcome of a try that has ended and left a side effect unaccounted for.
    pub(super) fn unresolved_effect(&self) -> Option<Outcome> {
        let made = self.requests.load(Relaxed);
        self.context.read(|call| {
            let skipped =
                || call.diverged().filter(|_| call.effects().any(|it| it.sent.ordinal >= made));
            call.unanswered_effect().map(unanswered).or_else(skipped)
        })
    }
}

/// Whether the last request of `call` met a transient error.
pub(super) fn failed_transiently(call: &Call) -> bool {
    match call.exchanges.values().next_back().and_then(|exchange| exchange.received.as_ref()) {
        Some(Received::Reply { status, .. }) => matches!(status, 408 | 429 | 500 | 502..=504),
        Some(Received::Failure { error, .. }) => matches!(
            serde_json::from_value(error.clone()),
            Ok(SendError::NotSent(_) | SendError::NoReply(_))
        ),
        None => false,
    }
}

pub(super) fn unanswered(sent: &Sending) -> Outcome {
    Outcome::Unknown(format!("{sent} was sent and got no reply"))
}
