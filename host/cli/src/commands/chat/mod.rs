//! `paddock chat`

mod actions;
mod unfinished;

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::mem::take;

use anyhow::Result;
use paddock_agent::Inbox;
use paddock_harness::Harness;
use paddock_harness::config::MemoryKind;
use paddock_harness::error::usage;
use paddock_harness::text::{counted, inert, inert_line};
use tokio::task::spawn_blocking;

use self::unfinished::say;
use super::run::TaskFlags;
use crate::args::Global;
use crate::chat::command::{self, Command};
use crate::chat::{Editor, Keyboard, Mentions, TerminalMode, TypedAhead};
use crate::exit::Exit;
use crate::prompt::Prompt;
use crate::view::wrap;
use crate::{os, output, terminal_run};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    flags: TaskFlags,
}

/// One conversation after another, with the same settings.
struct Chat {
    harness: Harness,
    flags: TaskFlags,
    /// Lines that were typed during a turn and come next.
    queued: VecDeque<String>,
    /// What the editor starts with.
    unfinished: String,
}

/// What a turn starts from.
#[derive(Clone, Copy)]
enum Opening<'a> {
    Message(&'a str),
    /// The number of a turn that waits or was stopped, or else the latest such turn.
    Resume(Option<&'a str>),
}

pub(crate) async fn run(Args { mut flags }: Args, global: &Global) -> Result<Exit> {
    if global.json {
        return Err(usage(
            "`chat` has no JSON form; use `paddock run --json --session ID` for each turn",
        ));
    }
    let harness = global.harness().await?;
    // A missing key should not wait for the first message to show.
    harness.check_agent(&flags.model.overrides())?;
    flags.choose_session(&harness).await?;
    let mut editor = Editor::open(&harness)?;
    let mut chat = Chat { harness, flags, queued: VecDeque::new(), unfinished: String::new() };
    chat.greet().await?;

    // A signal may end the chat while the editor has changed the terminal's settings.
    let _mode = TerminalMode::save();
    // Once a turn has listened for these signals they no longer end the process by themselves.
    let (mut interrupt, mut terminate) = os::interrupt_and_terminate()?;
    let mut last = Exit::Done;
    loop {
        let line = if let Some(line) = chat.queued.pop_front() {
            output::note(&format!("> {}", inert(&line)));
            line
        } else {
            editor.complete_from(Mentions::new(chat.harness.catalog()).ok());
            let initial = take(&mut chat.unfinished);
            let reading = spawn_blocking(move || (editor.read(&initial), editor));
            let read;
            (read, editor) = tokio::select! {
                read = reading => read?,
                _ = terminate.recv() => return Ok(Exit::Failed),
                _ = interrupt.recv(), if !io::stdin().is_terminal() => return Ok(Exit::Failed),
            };
            let Some(line) = read? else { break };
            line
        };
        let command = Command::parse(&line);
        if command == Some(Command::Exit) {
            break;
        } else if line.trim().is_empty() {
            continue;
        }
        editor.remember(&line);
        match chat.respond(command, line.trim()).await {
            Ok(exit) => last = exit.unwrap_or(last),
            Err(error) => {
                output::error(&format!("{error:#}"));
                last = Exit::of(&error);
            }
        }
    }
    // A person has seen how each turn went. A script has only the exit status.
    Ok(if io::stdin().is_terminal() { Exit::Done } else { last })
}

impl Chat {
    async fn greet(&mut self) -> Result<()> {
        let again = self.name_session();
        let name = self.flags.session.as_deref().unwrap_or_default();
        if let Some(earlier) = self.harness.session(name).await? {
            let (title, turns) = (inert_line(&earlier.title), counted(earlier.turns, "turn"));
            say(&format!("Going on with \"{title}\" ({turns})."));
        }
        say(&format!("Type a task, or /help. /exit or Ctrl-D ends the conversation.{again}"));
        Ok(())
    }

    /// Carries out a command or runs a turn. Only a turn has an exit status.
    async fn respond(&mut self, command: Option<Command<'_>>, line: &str) -> Result<Option<Exit>> {
        match command {
            Some(Command::Resume(number)) => self.turn(Opening::Resume(number)).await.map(Some),
            Some(command) => tokio::select! {
                done = self.carry_out(command) => done.map(|()| None),
                _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
            },
            None if io::stdin().is_terminal()
                && command::is_unknown(line)
                && !self.is_skill(line).await? =>
            {
                Err(usage(format!("there is no command {line}; /help lists them")))
            }
            None => self.turn(Opening::Message(line)).await.map(Some),
        }
    }

    /// Whether `line` is `/NAME` for a skill that a task can ask for.
    async fn is_skill(&mut self, line: &str) -> Result<bool> {
        self.refresh().await?;
        let name = line.trim_start_matches('/');
        let mut skills = self.harness.workspace().skills.skills();
        Ok(skills.any(|skill| !skill.manual && skill.name.eq_ignore_ascii_case(name)))
    }

    async fn turn(&mut self, opening: Opening<'_>) -> Result<Exit> {
        self.refresh().await?;
        let (inbox, mentions) = (Inbox::default(), Mentions::new(self.harness.catalog())?);
        if let Opening::Message(words) = opening {
            inbox.send(None, mentions.attachments(words));
            for (fact, resume) in self.held_changes().await? {
                let warning =
                    format!("{fact} This turn cannot see them; {resume} goes on with that one.");
                output::warn(&wrap::to_terminal(&warning, "warning: ".len()));
            }
        }
        let keyboard = Keyboard::open(inbox.clone(), mentions);
        let prompt = Prompt::if_attended().zip(keyboard.as_ref()).map(|(it, keys)| keys.guard(it));
        let running = async {
            let (harness, asker) = (&self.harness, prompt.clone());
            let stopped = match opening {
                Opening::Message(words) => {
                    let task = harness.prepare(self.flags.task(words)).await?;
                    terminal_run::start_with(harness, task, true, asker, inbox).await?
                }
                Opening::Resume(number) => {
                    let (run, model) =
                        (self.turn_to_resume(number).await?, self.flags.model.overrides());
                    terminal_run::resume_with(harness, run, &model, true, asker, inbox).await?
                }
            };
            terminal_run::review(harness, stopped, prompt).await
        };
        let Some(keyboard) = keyboard else { return self.report(running.await).await };
        let stopped = tokio::select! {
            stopped = running => stopped,
            never = keyboard.listen() => match never {},
        };
        let typed = keyboard.close();
        let exit = self.report(stopped).await;
        self.keep(typed, matches!(exit, Ok(Exit::Done)));
        exit
    }

    async fn report(&self, stopped: Result<terminal_run::Stopped>) -> Result<Exit> {
        let stopped = stopped?;
        let exit = stopped.print_result();
        self.advise(&stopped.run).await?;
        Ok(exit)
    }

    /// After a turn that was stopped or failed, nothing starts by itself: the editor gets it all.
    fn keep(&mut self, TypedAhead { lines, unfinished }: TypedAhead, has_finished: bool) {
        self.queued.extend(lines);
        self.unfinished += &unfinished;
        if !has_finished {
            let unfinished = Some(take(&mut self.unfinished)).filter(|text| !text.is_empty());
            self.unfinished = Vec::from_iter(self.queued.drain(..).chain(unfinished)).join("\n");
        }
    }

    /// No turn runs on a config that is broken: the old one may be looser than what was meant.
    async fn refresh(&mut self) -> Result<()> {
        if self.harness.refresh().await? {
            output::note("Picked up a change to the config, the plugins or the skills.");
        }
        Ok(())
    }

    /// Names the conversation if it has no name, and returns how to go on with it later.
    fn name_session(&mut self) -> String {
        let name = self.flags.session.get_or_insert_with(|| hex::encode(rand::random::<[u8; 4]>()));
        match self.harness.workspace().config.memory.kind {
            MemoryKind::Sqlite => {
                format!("\n`paddock chat --session {}` goes on with it.", inert_line(name))
            }
            MemoryKind::InMemory => String::new(),
        }
    }
}
