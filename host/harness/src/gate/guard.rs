//! Judges each read, listing, search and request of one running instance.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::task::Poll;

use async_trait::async_trait;
use paddock_agent::run::{Deed, Event, Outcome};
use paddock_agent::{Halt, StoreError};
use paddock_policy::{
    Action, Change, ChangeKind, Decision, Exec, GuestPath, Marks, Request, Verdict, Visibility,
};
use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::runtime::Clock;
use paddock_sandbox::{
    Access, CallableTool, Denial, Entry, Guard, Refusal, RequestRuling, Ruling, Search,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;

use super::context::CallContext;
use super::inputs::Inputs;
use super::reads::MAX_READS;
use super::{STATE, file_marks};

/// The most accesses that one call may put on record. Only reads that ask or are denied get so far.
const MAX_ACCESSES: usize = 100_000;
/// The most refusals of one call that are recorded. The rest are refused all the same.
const MAX_REFUSALS: usize = 1_000;

/// The guard of one attempt at a call.
pub(super) struct CallGuard {
    pub context: Arc<CallContext>,
    pub clock: Clock,
    /// How many requests the guest has made.
    pub requests: AtomicU32,
    /// Whether a side effect has left and awaits its reply.
    pub effect_under_way: watch::Sender<bool>,
    pub inputs: Arc<Inputs>,
    /// How many programs it has asked to start.
    pub starts: AtomicU32,
    /// How many calls of other tools it has made.
    pub nested_calls: AtomicUsize,
    /// Whether it has made one, or started a program.
    pub used_commands: AtomicBool,
    /// Whether a program has been, or is about to be, shown its files.
    pub has_program: AtomicBool,
    /// Whether it has read or listed anything since the marks of files were looked up.
    has_unchecked_reads: AtomicBool,
    used_state: AtomicBool,
    searched: AtomicBool,
    refusals: AtomicUsize,
    /// Why this try makes a run private, whether or not its own was so already.
    private: Mutex<Option<String>>,
    halt: Mutex<Option<Halt>>,
}

impl CallGuard {
    pub(super) fn new(context: Arc<CallContext>, inputs: Arc<Inputs>, clock: Clock) -> Self {
        Self {
            context,
            clock,
            inputs,
            requests: AtomicU32::default(),
            effect_under_way: watch::Sender::default(),
            starts: AtomicU32::default(),
            nested_calls: AtomicUsize::default(),
            used_commands: AtomicBool::default(),
            has_program: AtomicBool::default(),
            has_unchecked_reads: AtomicBool::default(),
            used_state: AtomicBool::default(),
            searched: AtomicBool::default(),
            refusals: AtomicUsize::default(),
            private: Mutex::default(),
            halt: Mutex::default(),
        }
    }

    pub(super) fn take_halt(&self) -> Option<Halt> {
        self.halt.lock().take()
    }

    pub(super) fn private_cause(&self) -> Option<String> {
        self.private.lock().clone()
    }

    /// Whether its inputs say all that its result depends on.
    pub(super) fn is_cacheable(&self) -> bool {
        !self.used_state.load(Relaxed)
            && !self.searched.load(Relaxed)
            && !self.used_commands.load(Relaxed)
    }

    /// Records what the guest's clocks have read, for a restart to read again.
    pub(super) fn note_clock(&self) {
        let readings = json!(self.clock.readings());
        if self.context.read(|call| call.clock.as_ref() != Some(&readings)) {
            self.context.recorder.record(Event::Clocked(self.context.id, readings));
        }
    }

    pub(super) fn is_private(&self) -> bool {
        self.private.lock().is_some()
    }

    /// Makes the run private, for the reason that completes "this run has …".
    pub(super) fn mark_private(&self, cause: impl FnOnce() -> String) {
        let mut private = self.private.lock();
        if private.is_none() {
            *private = Some(cause());
            self.context.mark(&Marks { private: private.clone(), untrusted: None });
        }
    }

    /// Takes on the marks of the runs that wrote what the guest has found, in files and in `/.state`.
    pub(super) async fn inherit_marks(&self) -> Result<(), StoreError> {
        self.inherit_from_files().await?;
        self.inherit_from_state().await
    }

    async fn inherit_from_files(&self) -> Result<(), StoreError> {
        let context = &self.context;
        if context.recorder.read(|run| run.marks.untrusted.is_some()) {
            return Ok(());
        }
        let mut untrusted = None;
        if self.has_unchecked_reads.swap(false, Relaxed) && !self.reads_only_the_format() {
            untrusted = file_marks::of_reads(context).await?;
        }
        if untrusted.is_none() && self.has_program.load(Relaxed) {
            untrusted = file_marks::of_program(context).await?;
        }
        context.mark(&Marks { private: None, untrusted });
        Ok(())
    }

    /// A writer marks before it commits, so asking after the reads misses none.
    async fn inherit_from_state(&self) -> Result<(), StoreError> {
        if self.used_state.load(Relaxed) {
            let plugin = self.context.plugin();
            let Marks { private, untrusted } =
                self.context.services.store.state_marks(plugin).await?;
            let through = |cause: String| {
                format!("read the state of {plugin}, saved by a run that had {cause}")
            };
            self.context
                .mark(&Marks { private: private.map(through), untrusted: untrusted.map(through) });
        }
        Ok(())
    }

    /// Whether the guest may go on with `action`. Its clock stands still while the host decides.
    pub(super) async fn allows(&self, action: &Action, ordinal: u32) -> Result<bool, Halt> {
        let mut authorizing = pin!(self.context.authorize_running(action, ordinal, &self.clock));
        // Most decisions need no I/O, and those leave the clock alone.
        let authorized = match futures::poll!(&mut authorizing) {
            Poll::Ready(authorized) => authorized,
            Poll::Pending => {
                let paused = self.clock.pause_for_host();
                let authorized = authorizing.await;
                paused.resume().await;
                authorized
            }
        };
        match authorized {
            Ok(()) => Ok(true),
            // The guest gets an error, and may carry on without it.
            Err(Halt::Ended(_)) => Ok(false),
            Err(halt) => Err(halt),
        }
    }

    /// Keeps the reason for a halt, and gives the sandbox `halted` in its place.
    fn or_halt<T>(&self, result: Result<T, Halt>, halted: T) -> T {
        result.unwrap_or_else(|halt| {
            self.halt.lock().get_or_insert(halt);
            halted
        })
    }

    /// The standard `write_file` reads the file that it replaces to keep its encoding and line
    /// endings, and tells the model nothing else of it.
    fn reads_only_the_format(&self) -> bool {
        let tool = self.context.tool();
        tool.plugin.is_standard() && tool.export == "write_file"
    }

    /// The standard listing and searching try the ignore files of the folders above, granted or not.
    /// That is no reason to widen a grant.
    fn looks_for_ignore_rules(&self, access: Access<'_>) -> bool {
        let (tool, Access::Read(path)) = (self.context.tool(), access) else { return false };
        tool.plugin.is_standard()
            && matches!(&*tool.export, "list_files" | "search_files")
            && (path.file_name() == Some(".gitignore")
                || path.as_str().ends_with(".git/info/exclude"))
    }

    fn exceeded_limit(&self) -> Option<usize> {
        let (recorded, unlisted) = (self.context.accesses(), self.context.unlisted.lock().len());
        let counts = [(recorded, MAX_ACCESSES), (unlisted, MAX_READS)];
        counts.into_iter().find_map(|(count, most)| (count >= most).then_some(most))
    }

    pub(super) fn check_accesses(&self) -> Result<(), Halt> {
        self.exceeded_limit().map_or(Ok(()), |most| {
            let message = format!("the call read more than {most} files; give it less to look at");
            Err(Halt::Ended(Outcome::Failed(message)))
        })
    }

    /// Keeps the reason for a halt, and gives the sandbox the guest's own error or that halt.
    fn or_deny<T>(&self, result: Result<Result<T, String>, Halt>) -> Result<T, Denial> {
        self.or_halt(result.map(|it| it.map_err(Denial::Error)), Err(Denial::Halt))
    }

    pub(super) async fn may_read(&self, path: &GuestPath) -> Result<Ruling, Halt> {
        self.check_accesses()?;
        if !self.allows(&Action::Read { path: path.clone() }, 0).await? {
            return Ok(Ruling::Refuse);
        }
        self.has_unchecked_reads.store(true, Relaxed);
        if !self.context.policy().is_public(path) && !self.reads_only_the_format() {
            self.mark_private(|| format!("read {path}"));
        }
        Ok(Ruling::Allow)
    }
}

#[async_trait]
impl Guard for CallGuard {
    fn visibility(&self, path: &GuestPath) -> Visibility {
        let visibility = self.context.policy().visibility(self.context.plugin(), path);
        if visibility != Visibility::Hidden {
            self.inputs.add(path);
        }
        visibility
    }

    fn may_write(&self, path: &GuestPath) -> bool {
        self.context.policy().may_write(self.context.plugin(), path)
    }

    fn may_create_folder(&self, path: &GuestPath) -> bool {
        self.context.policy().may_create_folder(self.context.plugin(), path)
    }

    async fn read(&self, path: &GuestPath) -> Ruling {
        self.or_halt(self.may_read(path).await, Ruling::Halt)
    }

    fn list(&self, folder: &GuestPath, mut entries: Vec<Entry>) -> Vec<Entry> {
        let policy = self.context.policy();
        if !policy.rules.is_empty() {
            let denied = |path: &GuestPath| {
                self.context.decide(&Action::Read { path: path.clone() }).verdict == Verdict::Deny
            };
            entries.retain(|entry| entry.folder || !denied(&entry.path));
        }
        if self.exceeded_limit().is_none() {
            self.context.note(Deed::List(folder.clone()), &Decision::listing());
        }
        self.has_unchecked_reads.store(true, Relaxed);
        let secret = |entry: &&Entry| policy.is_private_entry(self.context.plugin(), &entry.path);
        if let Some(entry) = entries.iter().find(secret) {
            self.mark_private(|| format!("seen the name {} in a folder listing", entry.path));
        }
        entries
    }

    fn uses_state(&self) {
        if !self.used_state.swap(true, Relaxed)
            && let Ok(state) = GuestPath::parse(STATE)
        {
            self.context.note(Deed::List(state), &Decision::listing());
        }
    }

    fn refused(&self, access: Access<'_>, refusal: Refusal) {
        if self.looks_for_ignore_rules(access)
            || self.refusals.fetch_add(1, Relaxed) >= MAX_REFUSALS
        {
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
            (Deed::Action(action), Refusal::Policy) => Some(self.context.decide(action)),
            _ => None,
        };
        let decision = by_policy.filter(|it| it.verdict == Verdict::Deny).unwrap_or_else(|| {
            Decision::refused_by_sandbox(match refusal {
                Refusal::Sandbox(reason) => reason,
                Refusal::Policy => "it is outside the plugin's grants".to_owned(),
            })
        });
        self.context.note(deed, &decision);
    }

    async fn search(&self, query: &str, limit: u32) -> Search {
        let is_first = !self.searched.swap(true, Relaxed);
        self.or_halt(self.search_index(query, limit as usize, is_first).await, Search::Halt)
    }

    async fn request(&self, request: &Request) -> RequestRuling {
        self.or_halt(self.authorize_request(request).await, RequestRuling::Halt)
    }

    async fn responded(&self, request: &Request, reply: Result<&Response, &SendError>) -> Ruling {
        let ruling =
            self.or_halt(self.receive(request, reply).await.map(|()| Ruling::Allow), Ruling::Halt);
        self.effect_under_way.send_replace(false);
        ruling
    }

    fn tools(&self) -> Vec<CallableTool> {
        self.callable_tools()
    }

    async fn call(&self, tool: &str, arguments: &str) -> Result<String, Denial> {
        self.or_deny(self.call_nested(tool, arguments).await)
    }

    async fn exec(&self, exec: &Exec) -> Result<(), Denial> {
        self.or_deny(self.authorize_exec(exec).await)
    }

    fn shows_program(&self, path: &GuestPath, is_folder: bool) -> bool {
        self.lets_program_see(path, is_folder)
    }

    fn marks(&self) -> Marks {
        self.current_marks()
    }
}
