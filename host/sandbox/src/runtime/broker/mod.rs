//! The authority of one call: its files, its guard and its way out. It never leaves the host.

mod commands;

use std::sync::Arc;

use async_trait::async_trait;
use futures::lock::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use self::commands::Commands;
use super::bindings::paddock::plugin::knowledge::Passage;
use super::console::Console;
use super::extract::Extract;
use super::language::Language;
use super::message::{Broker, Reply, Request, SocketUse};
use super::{Call, Clock, ExtractError, Failure, text};
use crate::files::{DOTTED_SCRATCH, Files, Halted, OpenFiles, SCRATCH};
use crate::net::{Egress, HttpSender, Requests};
use crate::{Access, Excerpt, Guard, Refusal, Search};

/// A guest that tries in a loop must not fill the record.
const MAX_SOCKET_REPORTS: usize = 16;
const MAX_HOST_NAME: usize = 253;

/// Serves the requests of one call, under that call's grants and no others.
pub(super) struct CallBroker {
    pub requests: Requests,
    state: Mutex<State>,
}

struct State {
    open: OpenFiles,
    guard: Arc<dyn Guard>,
    clock: Clock,
    console: Console,
    documents: Option<Arc<dyn Extract>>,
    commands: Commands,
    socket_reports: usize,
}

/// What a broker needs besides its [`Call`].
pub(super) struct Surroundings<'a> {
    pub console: &'a Console,
    pub egress: &'a Egress,
    pub language: Language,
    pub read_only: bool,
    /// Gets a message when the guard halts the call over a request.
    pub halt: UnboundedSender<()>,
}

impl CallBroker {
    pub(super) fn new(mut call: Call, surroundings: Surroundings<'_>) -> Self {
        let Surroundings { console, egress, language, read_only, halt } = surroundings;
        let (guard, limits, has_secrets) = (&call.guard, call.limits, !call.secrets.is_empty());
        let secrets = std::mem::take(&mut call.secrets);
        let sender =
            HttpSender { egress: egress.clone(), guard: Arc::clone(guard), secrets, limits, halt };
        let requests = Requests::new(Arc::new(sender), &limits);
        let scratch =
            call.scratch.then_some(if call.dotted_scratch { DOTTED_SCRATCH } else { SCRATCH });
        let Call { guard, tree, clock, documents, programs, held, env, .. } = call;
        let files = Files::new(tree, Arc::clone(&guard), &limits, read_only, scratch);
        // A runtime's search for its own files must not count as the plugin's refused reads.
        files.reporter().pass_over(language.own_files());
        let commands = Commands { programs, held, env, limits, has_secrets, recorded: 0 };
        let state = State {
            open: OpenFiles::new(files),
            guard,
            clock,
            console: console.clone(),
            documents,
            commands,
            socket_reports: 0,
        };
        Self { requests, state: Mutex::new(state) }
    }

    /// Closes whatever the guest left open.
    pub(super) fn into_files(self) -> Files {
        self.state.into_inner().open.files
    }
}

#[async_trait]
impl Broker for CallBroker {
    async fn ask(&self, request: Request) -> Result<Reply, Failure> {
        let mut state = self.state.lock().await;
        Ok(match request {
            Request::File(op) => {
                Reply::File(state.open.run(op).await.map_err(|Halted| Failure::Halted)?)
            }
            Request::WallClock => Reply::Nanoseconds(state.clock.read_wall()),
            Request::MonotonicClock => Reply::Nanoseconds(state.clock.read_monotonic()),
            Request::Print(stream, bytes) => {
                state.console.print(stream, &bytes);
                Reply::Done
            }
            Request::Socket(attempt) => {
                state.report_socket(attempt);
                Reply::Done
            }
            Request::Search { query, limit } => Reply::Passages(state.search(&query, limit).await?),
            Request::Extract(document) => Reply::Text(state.extract(document).await?),
            Request::Tools => Reply::Tools(state.tools()),
            Request::Call { tool, arguments } => Reply::Text(state.call(&tool, &arguments).await?),
            Request::Programs => Reply::Programs(state.programs()),
            Request::Root => Reply::Root(state.root()),
            // Boxed, or every request would pay for a future of this size.
            Request::Exec(command) => {
                Reply::Output(Box::pin(state.exec(command, &self.requests)).await?)
            }
        })
    }
}

impl State {
    fn report_socket(&mut self, attempt: SocketUse) {
        if self.socket_reports == MAX_SOCKET_REPORTS {
            return;
        }
        self.socket_reports += 1;
        let attempt = match attempt {
            SocketUse::Tcp => "open a TCP socket".to_owned(),
            SocketUse::Udp => "open a UDP socket".to_owned(),
            SocketUse::Lookup(name) => format!("look up {}", text::shorten(&name, MAX_HOST_NAME)),
        };
        let reason = "a plugin reaches the network only through wasi:http";
        self.guard.refused(Access::Other(&attempt), Refusal::Sandbox(reason.to_owned()));
    }

    async fn search(
        &mut self,
        query: &str,
        limit: u32,
    ) -> Result<Result<Vec<Passage>, String>, Failure> {
        let passage = |Excerpt { path, heading, text, modified }| Passage {
            path: path.to_string(),
            heading,
            text,
            modified,
        };
        match self.guard.search(query, limit).await {
            Search::Found(found) => Ok(Ok(found.into_iter().map(passage).collect())),
            Search::Failed(error) => Ok(Err(error)),
            Search::Halt => Err(Failure::Halted),
        }
    }

    async fn extract(&mut self, document: Vec<u8>) -> Result<Result<String, String>, Failure> {
        let text = match &self.documents {
            Some(documents) => documents.text_for(document, self.clock.clone()).await,
            None => Err(ExtractError::no_extractor()),
        };
        match text {
            Ok(text) => Ok(Ok(text)),
            Err(ExtractError::Unreadable(problem)) => Ok(Err(problem)),
            // This ends the call, or a guest could have the compile tried for ever, off its clock.
            Err(fault @ ExtractError::Host(_)) => Err(Failure::host(fault)),
        }
    }
}
