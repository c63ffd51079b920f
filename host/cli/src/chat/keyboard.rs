//! Reads what a person types during a turn, and keeps it apart from their answers to asks.

use std::convert::Infallible;
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use console::style;
use paddock_agent::Inbox;
use paddock_harness::text::inert;
use paddock_harness::{Answer, ApprovalView, Approver, Form, FormAnswer};
use parking_lot::Mutex;

use super::command::Command;
use super::draft::Draft;
use super::mentions::Mentions;
use super::terminal_mode::TerminalMode;
use crate::{footer, os, output};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// An ask waits until no key has been pressed for this long, since one line often follows another.
const PAUSE: Duration = Duration::from_secs(1);

/// The keyboard during one turn.
pub(crate) struct Keyboard {
    mode: TerminalMode,
    inbox: Inbox,
    mentions: Mentions,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    draft: Draft,
    last_key: Option<Instant>,
    /// A command, and every line after it. They wait for the turn to end.
    deferred: Vec<String>,
    /// True while an ask has the keyboard.
    lent: bool,
}

/// What was typed during a turn and has not reached the model.
#[derive(Default)]
pub(crate) struct TypedAhead {
    pub lines: Vec<String>,
    pub unfinished: String,
}

impl Keyboard {
    /// Lines go to `inbox`. `None` if stdin is no terminal.
    pub(crate) fn open(inbox: Inbox, mentions: Mentions) -> Option<Arc<Self>> {
        let mode = TerminalMode::save()?;
        mode.read_keys();
        Some(Arc::new(Self { mode, inbox, mentions, state: Mutex::default() }))
    }

    /// Reads keys for as long as it is polled.
    pub(crate) async fn listen(&self) -> Infallible {
        loop {
            self.read(&mut self.state.lock());
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Ends the turn's reading.
    pub(crate) fn close(&self) -> TypedAhead {
        let state = &mut *self.state.lock();
        self.read(state);
        footer::set_input(None);
        self.mode.restore();
        let unread = self.inbox.take().into_iter().filter_map(|message| message.text);
        let lines = unread.chain(take(&mut state.deferred)).collect();
        TypedAhead { lines, unfinished: state.draft.text() }
    }

    /// `prompt`, made to wait until the person has stopped typing.
    pub(crate) fn guard(self: &Arc<Self>, prompt: Arc<dyn Approver>) -> Arc<dyn Approver> {
        Arc::new(GuardedPrompt { keyboard: Arc::clone(self), prompt })
    }

    fn read(&self, state: &mut State) {
        if state.lent {
            return;
        }
        self.mode.read_keys();
        let mut buffer = [0; 4096];
        let mut has_changed = false;
        while let Some(keys) = os::waiting_keys(&mut buffer) {
            for byte in keys {
                if let Some(line) = state.draft.push(*byte).filter(|it| !it.trim().is_empty()) {
                    self.submit(state, line);
                }
            }
            (state.last_key, has_changed) = (Some(Instant::now()), true);
        }
        if has_changed {
            let text = || format!("» {}", inert(&state.draft.text()).replace('\n', "⏎"));
            footer::set_input(state.draft.is_open().then(text));
        }
    }

    fn submit(&self, state: &mut State, line: String) {
        let waits = !state.deferred.is_empty() || Command::parse(&line).is_some();
        let when = if waits { "(after this turn)" } else { "(at the next step)" };
        output::note(&format!("» {} {}", inert(&line), style(when).dim().for_stderr()));
        if waits {
            state.deferred.push(line);
        } else {
            self.inbox.send(Some(line.trim().to_owned()), self.mentions.attachments(&line));
        }
    }

    /// Gives the keyboard to an ask, unless the person is typing.
    fn lend(&self) -> Option<Loan<'_>> {
        let state = &mut *self.state.lock();
        self.read(state);
        if state.draft.is_open() || state.last_key.is_some_and(|at| at.elapsed() < PAUSE) {
            return None;
        }
        state.lent = true;
        self.mode.restore();
        Some(Loan(self))
    }
}

/// Takes the keyboard back when the ask is answered or cancelled.
struct Loan<'a>(&'a Keyboard);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.state.lock().lent = false;
        self.0.mode.read_keys();
    }
}

struct GuardedPrompt {
    keyboard: Arc<Keyboard>,
    prompt: Arc<dyn Approver>,
}

impl GuardedPrompt {
    /// Runs `asking` once the user's own line is out of the way. `wish` says what is waiting.
    async fn when_free<T>(&self, wish: &str, asking: impl Future<Output = T>) -> T {
        let mut is_announced = false;
        let _loan = loop {
            if let Some(loan) = self.keyboard.lend() {
                break loan;
            }
            if !is_announced && self.keyboard.state.lock().draft.is_open() {
                let mark = style("?").yellow().bold().for_stderr();
                output::note(&format!(
                    "{mark} {wish}. You are asked once your line is sent (Enter) or cleared (Ctrl-U)."
                ));
                is_announced = true;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        };
        asking.await
    }
}

#[async_trait]
impl Approver for GuardedPrompt {
    async fn answer(&self, view: &ApprovalView) -> Option<Answer> {
        self.when_free(&view.headline(), self.prompt.answer(view)).await
    }

    async fn fill_in(&self, form: &Form) -> Option<FormAnswer> {
        self.when_free("An MCP server has a question", self.prompt.fill_in(form)).await
    }

    fn name(&self) -> String {
        self.prompt.name()
    }
}
