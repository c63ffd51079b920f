//! A guard that judges by a real [`Policy`], says yes to every ask, and records what it is told.

#![allow(dead_code, reason = "each module of tests uses its own part")]

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use paddock_policy::{
    Action, Caller, Grants, GuestPath, Marks, Policy, Request, Situation, Verdict, Visibility,
};
use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::{Access, Entry, Guard, Refusal, RequestRuling, Ruling};
use serde_json::Value;

const PLUGIN: &str = "probe";

/// One thing that the sandbox told its guard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Read(String),
    List(String),
    UsesState,
    /// Such as `read a.md`, `write a.md`, `GET http://host/` or `open a TCP socket`.
    Refused(String, Refusal),
    Request(Request),
    Responded(Result<Response, SendError>),
}

/// Overrules the policy where it gives an answer.
type Hook<In, Out> = Option<Box<dyn Fn(&In) -> Option<Out> + Send + Sync>>;

/// Starts with no grants: `Recorder::default().read("notes/**").shared()`.
#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) policy: Policy,
    /// Names that are dropped from every listing.
    pub(crate) unlisted: Vec<&'static str>,
    on_read: Hook<GuestPath, Ruling>,
    on_request: Hook<Request, RequestRuling>,
    on_response: Hook<Request, Ruling>,
    events: Mutex<Vec<Event>>,
}

impl Recorder {
    pub(crate) fn grant(mut self, change: impl FnOnce(&mut Grants)) -> Self {
        change(self.policy.plugins.entry(PLUGIN.to_owned()).or_default());
        self
    }

    pub(crate) fn read(self, pattern: &str) -> Self {
        self.grant(|grants| grants.read.push(pattern.parse().unwrap()))
    }

    pub(crate) fn write(self, pattern: &str) -> Self {
        self.grant(|grants| grants.write.push(pattern.parse().unwrap()))
    }

    pub(crate) fn hide(self, pattern: &str) -> Self {
        self.grant(|grants| grants.hide.push(pattern.parse().unwrap()))
    }

    pub(crate) fn http(self, grant: &str) -> Self {
        self.grant(|grants| grants.http.push(grant.parse().unwrap()))
    }

    pub(crate) fn state(self) -> Self {
        self.grant(|grants| grants.state = true)
    }

    pub(crate) fn on_read(
        self,
        hook: impl Fn(&GuestPath) -> Option<Ruling> + Send + Sync + 'static,
    ) -> Self {
        Self { on_read: Some(Box::new(hook)), ..self }
    }

    pub(crate) fn on_request(
        self,
        hook: impl Fn(&Request) -> Option<RequestRuling> + Send + Sync + 'static,
    ) -> Self {
        Self { on_request: Some(Box::new(hook)), ..self }
    }

    pub(crate) fn on_response(
        self,
        hook: impl Fn(&Request) -> Option<Ruling> + Send + Sync + 'static,
    ) -> Self {
        Self { on_response: Some(Box::new(hook)), ..self }
    }

    pub(crate) fn shared(self) -> Arc<Self> {
        Arc::new(self)
    }

    pub(crate) fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }

    /// Each access that was turned down without a ruling.
    pub(crate) fn refusals(&self) -> Vec<(String, Refusal)> {
        let refusal = |event| match event {
            Event::Refused(access, refusal) => Some((access, refusal)),
            _ => None,
        };
        self.events().into_iter().filter_map(refusal).collect()
    }

    fn record(&self, event: Event) {
        self.events.lock().unwrap().push(event);
    }

    fn allows(&self, action: &Action) -> bool {
        let caller = Caller {
            plugin: PLUGIN,
            digest: "",
            tool: "run",
            args: &Value::Null,
            schema: &Value::Null,
            read_only: false,
            approved: false,
        };
        let situation = Situation {
            caller,
            marks: &Marks::default(),
            vars: &BTreeMap::new(),
            calls: &[],
            user_words: &[],
            remembered: &[],
        };
        self.policy.decide(&situation, action).verdict != Verdict::Deny
    }
}

fn overrule<In, Out>(hook: &Hook<In, Out>, input: &In) -> Option<Out> {
    hook.as_ref().and_then(|hook| hook(input))
}

#[async_trait]
impl Guard for Recorder {
    fn visibility(&self, path: &GuestPath) -> Visibility {
        self.policy.visibility(PLUGIN, path)
    }

    fn may_write(&self, path: &GuestPath) -> bool {
        self.policy.may_write(PLUGIN, path)
    }

    fn may_create_folder(&self, path: &GuestPath) -> bool {
        self.policy.may_create_folder(PLUGIN, path)
    }

    async fn read(&self, path: &GuestPath) -> Ruling {
        self.record(Event::Read(path.as_str().to_owned()));
        let allowed = self.allows(&Action::Read { path: path.clone() });
        overrule(&self.on_read, path).unwrap_or(if allowed {
            Ruling::Allow
        } else {
            Ruling::Refuse
        })
    }

    fn list(&self, folder: &GuestPath, mut entries: Vec<Entry>) -> Vec<Entry> {
        self.record(Event::List(folder.as_str().to_owned()));
        entries
            .retain(|entry| self.unlisted.iter().all(|name| entry.path.file_name() != Some(name)));
        entries
    }

    fn uses_state(&self) {
        self.record(Event::UsesState);
    }

    fn refused(&self, access: Access<'_>, refusal: Refusal) {
        let access = match access {
            Access::Read(path) => format!("read {}", path.as_str()),
            Access::Write(path) => format!("write {}", path.as_str()),
            Access::Http(request) => format!("{} {}", request.method, request.url),
            Access::Other(attempt) => attempt.to_owned(),
        };
        self.record(Event::Refused(access, refusal));
    }

    async fn request(&self, request: &Request) -> RequestRuling {
        self.record(Event::Request(request.clone()));
        overrule(&self.on_request, request).unwrap_or_else(|| {
            if !self.allows(&Action::Http(request.clone())) {
                return RequestRuling::Refuse;
            }
            RequestRuling::Send {
                private_address: self.policy.names_host(PLUGIN, request),
                idempotency_key: request.has_effect().then(|| "test-key".to_owned()),
            }
        })
    }

    async fn responded(&self, request: &Request, reply: Result<&Response, &SendError>) -> Ruling {
        self.record(Event::Responded(reply.cloned().map_err(Clone::clone)));
        overrule(&self.on_response, request).unwrap_or(Ruling::Allow)
    }
}
