//! What a server says during a call: its tools, its progress and its questions.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use paddock_agent::{Form, FormAnswer};
use paddock_sandbox::mcp::{FormReply, Listener};
use paddock_sandbox::runtime::{Clock, Manifest};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;

use crate::gate::context::CallContext;

/// The least time between two lines of progress.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Attends one call.
pub(super) struct Attendant<'a> {
    context: &'a CallContext,
    clock: &'a Clock,
    last_progress: Mutex<Option<Instant>>,
    notes: Mutex<Vec<String>>,
}

impl<'a> Attendant<'a> {
    pub(super) fn new(context: &'a CallContext, clock: &'a Clock) -> Self {
        Self { context, clock, last_progress: Mutex::default(), notes: Mutex::default() }
    }

    /// Has the call's result say `note`.
    pub(super) fn note(&self, note: String) {
        self.notes.lock().push(note);
    }

    /// Adds the notes to the call's result.
    pub(super) fn annotate(&self, result: &mut String) {
        result.extend(self.notes.lock().iter().map(|note| format!("\n[paddock: {note}]")));
    }
}

#[async_trait]
impl Listener for Attendant<'_> {
    fn check_tools(&self, listed: &Manifest) -> Result<(), String> {
        let (tool, server) = (self.context.tool(), self.context.plugin());
        if self.context.services.catalog.is_as_pinned(server, &tool.export, listed) {
            return Ok(());
        }
        Err(format!(
            "`{}` was not called: its server has changed or removed it since it was pinned. It is \
             withheld until the user has run `paddock plugin accept {server}`",
            tool.name()
        ))
    }

    fn progress(&self, text: &str) {
        let mut last = self.last_progress.lock();
        if last.is_none_or(|then| then.elapsed() >= PROGRESS_INTERVAL) {
            *last = Some(Instant::now());
            let (tool, workspace) =
                (self.context.tool().name(), &self.context.services.catalog.workspace);
            workspace.reporter().note(&format!("  {tool}: {text}"));
        }
    }

    async fn ask(&self, message: String, schema: Value) -> FormReply {
        let CallContext { approver, .. } = self.context;
        let form = Form::new(self.context.plugin().to_owned(), message, schema);
        let paused = self.clock.pause();
        let answer = timeout(approver.lifetime(), approver.fill_in(&form)).await.ok().flatten();
        paused.resume().await;
        let (reply, outcome) = match answer {
            Some(FormAnswer::Filled(values)) => match form.complete(values) {
                Ok(values) => (FormReply::Filled(values), "the user answered"),
                Err(_) => (FormReply::Unanswered, "the answer did not fit its form"),
            },
            Some(_) => (FormReply::Declined, "the user declined"),
            None => (FormReply::Unanswered, "nobody was there to answer"),
        };
        self.note(format!("the server `{}` asked {:?}, and {outcome}", form.server, form.message));
        reply
    }
}
