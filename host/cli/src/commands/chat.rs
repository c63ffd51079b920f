//! `paddock chat`

use std::io::{self, IsTerminal};

use anyhow::Result;
use paddock_harness::config::MemoryKind;
use paddock_harness::error::usage;
use paddock_harness::text::inert_line;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;

use super::run::TaskFlags;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    flags: TaskFlags,
}

pub(crate) async fn run(Args { mut flags }: Args, global: &Global) -> Result<Exit> {
    if global.json {
        return Err(usage(
            "`chat` has no JSON form; use `paddock run --json --session ID` for each turn",
        ));
    }
    let mut harness = global.harness().await?;
    // A missing key should not wait for the first message to show.
    harness.check_agent(&flags.model.overrides())?;
    let session = flags.session.get_or_insert_with(|| hex::encode(rand::random::<[u8; 4]>()));
    let again = match harness.workspace().config.memory.kind {
        MemoryKind::Sqlite => {
            format!(" `paddock chat --session {}` goes on with it.", inert_line(session))
        }
        MemoryKind::InMemory => String::new(),
    };
    output::note(&format!("Type a task. /exit or Ctrl-D ends the conversation.{again}"));

    // Once a turn has listened for these signals they no longer end the process by themselves.
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut editor = DefaultEditor::new()?;
    let mut last = Exit::Done;
    loop {
        let reading = spawn_blocking(move || (editor.readline("> "), editor));
        let read;
        (read, editor) = tokio::select! {
            read = reading => read?,
            _ = terminate.recv() => return Ok(Exit::Failed),
            _ = interrupt.recv(), if !io::stdin().is_terminal() => return Ok(Exit::Failed),
        };
        let line = match read {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        let task = match line.trim() {
            "" => continue,
            "/exit" | "/quit" => break,
            task => task,
        };
        editor.add_history_entry(task)?;
        let turn = async {
            if harness.refresh().await? {
                output::note("Picked up a change to the config, the plugins or the skills.");
            }
            flags.turn(&harness, task, false).await
        };
        // No turn runs on a config that is broken: the old one may be looser than what was meant.
        last = turn.await.unwrap_or_else(|error| {
            output::error(&format!("{error:#}"));
            Exit::of(&error)
        });
    }
    // A person has seen how each turn went. A script has only the exit status.
    Ok(if io::stdin().is_terminal() { Exit::Done } else { last })
}
