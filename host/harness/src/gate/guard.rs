//! Rules on the accesses of one running instance.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use paddock_agent::StoreError;
use paddock_agent::run::{Deed, Outcome};
use paddock_policy::{
    Action, Change, ChangeKind, Decision, GuestPath, Marks, Request, Verdict, Visibility,
};
use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::runtime::Clock;
use paddock_sandbox::{Access, Entry, Guard, Refusal, RequestRuling, Ruling, Search};
use tokio::sync::watch;

use super::case::{Case, Ruled};
use super::inputs::Inputs;
use super::{STATE, lock};

/// The most files and folders that one call may read, which bounds its record.
const MAX_ACCESSES: usize = 100_000;
/// The most refusals of one call that are recorded. The rest are refused all the same.
const MAX_REFUSALS: usize = 1_000;

/// One try at a call.
pub(super) struct Watch {
    pub case: Arc<Case>,
    pub clock: Clock,
    /// How many requests the guest has made.
    pub requests: AtomicU32,
    /// Whether a side effect has left and awaits its reply.
    pub effect_under_way: watch::Sender<bool>,
    pub inputs: Arc<Inputs>,
    used_state: AtomicBool,
    searched: AtomicBool,
    refusals: AtomicUsize,
    /// Why this try makes a run private, whether or not its own was so already.
    private: Mutex<Option<String>>,
    halt: Mutex<Option<Halt>>,
}

/// Why the gate had the instance dropped.
pub(super) enum Halt {
    /// It waits for a person, or was cancelled. It starts again on resume.
    Suspended,
    Ended(Outcome),
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Watch {
    pub(super) fn new(case: Arc<Case>, inputs: Arc<Inputs>, clock: Clock) -> Self {
        Self {
            case,
            clock,
            inputs,
            requests: AtomicU32::default(),
            effect_under_way: watch::Sender::default(),
            used_state: AtomicBool::default(),
            searched: AtomicBool::default(),
            refusals: AtomicUsize::default(),
            private: Mutex::default(),
            halt: Mutex::default(),
        }
    }

    pub(super) fn take_halt(&self) -> Option<Halt> {
        lock(&self.halt).take()
    }

    pub(super) fn private_cause(&self) -> Option<String> {
        lock(&self.private).clone()
    }

    /// Whether its inputs say all that its result depends on.
    pub(super) fn is_cacheable(&self) -> bool {
        !self.used_state.load(Relaxed) && !self.searched.load(Relaxed)
    }

    /// Makes the run private, for the reason that completes "this run has …".
    pub(super) fn mark_private(&self, cause: impl FnOnce() -> String) {
        let mut private = lock(&self.private);
        if private.is_none() {
            *private = Some(cause());
            self.case.mark(&Marks { private: private.clone(), untrusted: None });
        }
    }

    /// Takes on the marks of the runs that wrote what the guest found in `/.state`. A writer marks
    /// before it commits, so asking after the reads misses none.
    pub(super) async fn inherit_from_state(&self) -> Result<(), StoreError> {
        if self.used_state.load(Relaxed) {
            let plugin = self.case.plugin();
            let Marks { private, untrusted } = self.case.services.store.state_marks(plugin).await?;
            let through = |cause: String| {
                format!("read the state of {plugin}, saved by a run that had {cause}")
            };
            self.case
                .mark(&Marks { private: private.map(through), untrusted: untrusted.map(through) });
        }
        Ok(())
    }

    /// Whether the guest may go on with `action`. Its clock stands still while a person thinks.
    pub(super) async fn allows(&self, action: &Action, ordinal: u32) -> Result<bool, Halt> {
        let mut ruling = std::pin::pin!(self.case.rule(action, ordinal));
        let ruled = match futures::poll!(&mut ruling) {
            std::task::Poll::Ready(ruled) => ruled,
            std::task::Poll::Pending => {
                let _paused = self.clock.pause();
                ruling.await
            }
        };
        match ruled? {
            Ruled::Allowed => Ok(true),
            Ruled::Refused(_) => Ok(false),
            Ruled::Waiting => Err(Halt::Suspended),
        }
    }

    /// Keeps the reason for a halt, and gives the sandbox `halted` in its place.
    fn or_halt<T>(&self, result: Result<T, Halt>, halted: T) -> T {
        result.unwrap_or_else(|halt| {
            lock(&self.halt).get_or_insert(halt);
            halted
        })
    }

    pub(super) async fn may_read(&self, path: &GuestPath) -> Result<Ruling, Halt> {
        if self.case.accesses() >= MAX_ACCESSES {
            let message =
                format!("the call read more than {MAX_ACCESSES} files; give it less to look at");
            return Err(Halt::Ended(Outcome::Failed(message)));
        }
        if !self.allows(&Action::Read { path: path.clone() }, 0).await? {
            return Ok(Ruling::Refuse);
        }
        if !self.case.policy().is_public(path) {
            self.mark_private(|| format!("read {path}"));
        }
        Ok(Ruling::Allow)
    }
}

#[async_trait]
impl Guard for Watch {
    fn visibility(&self, path: &GuestPath) -> Visibility {
        let visibility = self.case.policy().visibility(self.case.plugin(), path);
        if visibility != Visibility::Hidden {
            self.inputs.add(path);
        }
        visibility
    }

    fn may_write(&self, path: &GuestPath) -> bool {
        self.case.policy().may_write(self.case.plugin(), path)
    }

    fn may_create_folder(&self, path: &GuestPath) -> bool {
        self.case.policy().may_create_folder(self.case.plugin(), path)
    }

    async fn read(&self, path: &GuestPath) -> Ruling {
        self.or_halt(self.may_read(path).await, Ruling::Halt)
    }

    fn list(&self, folder: &GuestPath, mut entries: Vec<Entry>) -> Vec<Entry> {
        let policy = self.case.policy();
        if !policy.rules.is_empty() {
            let denied = |path: &GuestPath| {
                self.case.decide(&Action::Read { path: path.clone() }, &[]).verdict == Verdict::Deny
            };
            entries.retain(|entry| entry.folder || !denied(&entry.path));
        }
        if self.case.accesses() < MAX_ACCESSES {
            self.case.note(Deed::List(folder.clone()), &Decision::listing());
        }
        let secret = |entry: &&Entry| policy.is_private_entry(self.case.plugin(), &entry.path);
        if let Some(entry) = entries.iter().find(secret) {
            self.mark_private(|| format!("listed {}", entry.path));
        }
        entries
    }

    fn uses_state(&self) {
        if !self.used_state.swap(true, Relaxed)
            && let Ok(state) = GuestPath::parse(STATE)
        {
            self.case.note(Deed::List(state), &Decision::listing());
        }
    }

    fn refused(&self, access: Access<'_>, refusal: Refusal) {
        if self.refusals.fetch_add(1, Relaxed) >= MAX_REFUSALS {
            return;
        }
        let deed = match access {
            Access::Read(path) => Deed::Action(Action::Read { path: path.clone() }),
            Access::Write(path) => {
                let change = Change {
                    path: path.clone(),
                    kind: ChangeKind::Changed,
                    size: 0,
                    folder: false,
                };
                Deed::Action(Action::Write { changes: vec![change] })
            }
            Access::Http(request) => Deed::Action(Action::Http(request.clone())),
            Access::Other(what) => Deed::Other(format!("{what:.500}")),
        };
        let by_policy = match (&deed, &refusal) {
            (Deed::Action(action), Refusal::Policy) => Some(self.case.decide(action, &[])),
            _ => None,
        };
        let decision = by_policy.filter(|it| it.verdict == Verdict::Deny).unwrap_or_else(|| {
            Decision::refused_by_sandbox(match refusal {
                Refusal::Sandbox(reason) => reason,
                Refusal::Policy => "it is outside the plugin's grants".to_owned(),
            })
        });
        self.case.note(deed, &decision);
    }

    async fn search(&self, query: &str, limit: u32) -> Search {
        let is_first = !self.searched.swap(true, Relaxed);
        self.or_halt(self.search_index(query, limit as usize, is_first).await, Search::Halt)
    }

    async fn request(&self, request: &Request) -> RequestRuling {
        self.or_halt(self.pass(request).await, RequestRuling::Halt)
    }

    async fn responded(&self, request: &Request, reply: Result<&Response, &SendError>) -> Ruling {
        let ruling =
            self.or_halt(self.receive(request, reply).await.map(|()| Ruling::Allow), Ruling::Halt);
        self.effect_under_way.send_replace(false);
        ruling
    }
}
