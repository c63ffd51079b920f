//! The line editor between turns, with its history and completion.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use paddock_harness::Harness;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{Cmd, CompletionType, Config, Context, Helper, KeyCode, KeyEvent, Modifiers};

use super::command;
use super::mentions::Mentions;
use crate::output;

const HISTORY_ENTRIES: usize = 1000;

/// Reads messages. From a pipe, each line is one, and no history is kept.
pub(crate) struct Editor {
    inner: rustyline::Editor<Completion, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub(crate) fn open(harness: &Harness) -> Result<Self> {
        let config = Config::builder()
            .max_history_size(HISTORY_ENTRIES)?
            .history_ignore_space(true)
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true);
        let mut inner = rustyline::Editor::with_config(config.build())?;
        inner.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let mut editor = Self { inner, history: None };
        if io::stdin().is_terminal() {
            editor.load_history(harness.workspace().state_dir()?.join("history"));
        }
        Ok(editor)
    }

    fn load_history(&mut self, path: PathBuf) {
        let loaded = match path.symlink_metadata() {
            // A link that came with a repository could lead to any file of the user's.
            Ok(found) if !found.is_file() => Err(io::Error::other("it is no regular file").into()),
            Ok(_) => self.inner.load_history(&path),
            Err(_) => Ok(()),
        };
        match loaded {
            Ok(()) => self.history = Some(path),
            Err(cause) => output::warn(&format!(
                "no history is kept until you remove {}: {cause}",
                path.display()
            )),
        }
    }

    /// Completes `@paths` from `mentions`, or not at all.
    pub(crate) fn complete_from(&mut self, mentions: Option<Mentions>) {
        self.inner.set_helper(Some(Completion(mentions)));
    }

    /// Blocks until a message is entered, which begins as `initial`. `None` at the end of input.
    pub(crate) fn read(&mut self, initial: &str) -> Result<Option<String>> {
        let mut message = String::new();
        let mut entered = self.inner.readline_with_initial("> ", (initial, ""));
        loop {
            match entered {
                Ok(line) => message += &line,
                Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
            let Some(so_far) = message.strip_suffix('\\').filter(|_| io::stdin().is_terminal())
            else {
                return Ok(Some(message));
            };
            message = format!("{so_far}\n");
            entered = self.inner.readline("  ");
        }
    }

    /// Adds `message` to the history, in a file that only its owner can read.
    pub(crate) fn remember(&mut self, message: &str) {
        let added = self.inner.add_history_entry(message);
        let Some(path) = &self.history else { return };
        if let Err(cause) = added.and_then(|_| self.inner.append_history(path)) {
            output::warn(&format!("cannot save the history in {}: {cause}", path.display()));
            self.history = None;
        }
    }
}

struct Completion(Option<Mentions>);

impl Completer for Completion {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = &line[..cursor];
        let commands = command::names().filter(|name| name.starts_with(typed)).map(String::from);
        let paths = self.0.as_ref().and_then(|mentions| mentions.complete(typed));
        Ok(paths.unwrap_or_else(|| (0, commands.collect())))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}
