//! What each slash command does.

use std::env;

use anyhow::Result;
use paddock_harness::error::usage;
use paddock_harness::text::{counted, inert_line};

use super::Chat;
use super::unfinished::{resume_command, say};
use crate::chat::command::{self, Command};
use crate::commands::{sessions, tools};
use crate::output;
use crate::view::diff;
use crate::view::undo::print_undone;

impl Chat {
    pub(super) async fn carry_out(&mut self, command: Command<'_>) -> Result<()> {
        let session = &self.flags.session.clone().unwrap_or_default();
        match command {
            Command::Help => output::print(&command::help()),
            Command::Diff => self.show_diff(session).await?,
            Command::Undo => self.undo(session).await?,
            Command::Rewind(None) => self.list_turns(session).await?,
            Command::Rewind(Some(turn)) => {
                let cure = "/rewind takes the number of the last turn to keep, or 0 for none";
                let keep = turn.parse().map_err(|_| usage(cure))?;
                sessions::print_rewound(&self.harness.rewind(session, keep).await?);
            }
            Command::Compact => self.compact(session).await?,
            Command::Model(name) => self.choose_model(name).await?,
            Command::Tools => {
                self.refresh().await?;
                tools::print(self.harness.catalog());
            }
            Command::Cost => self.show_cost(session).await?,
            Command::New => {
                self.flags.session = None;
                say(&format!("This is a new conversation.{}", self.name_session()));
            }
            // The chat's loop sees to these.
            Command::Resume(_) | Command::Exit => {}
        }
        Ok(())
    }

    async fn show_diff(&self, session: &str) -> Result<()> {
        match self.harness.session_diff(session).await?.as_str() {
            "" => output::note("This conversation has changed no file."),
            patch => diff::print(patch).await,
        }
        for (fact, resume) in self.held_changes().await? {
            say(&format!("{fact} {resume} goes on with it."));
        }
        Ok(())
    }

    /// Each use goes further back, since a turn that was undone has nothing left to undo.
    async fn undo(&self, session: &str) -> Result<()> {
        for turn in self.harness.turns(session).await?.iter().rev() {
            let undone = self.harness.undo(&turn.run_id).await?;
            if !undone.restored.is_empty() {
                output::note(&format!("Took back the changes of turn {}.", turn.turn));
                print_undone(&undone);
                return Ok(());
            }
            // Whoever means this turn would not expect an earlier one to be undone in its place.
            if undone.held {
                let resume = resume_command(&self.unfinished_turns().await?, &turn.run_id);
                say(&format!(
                    "Nothing was undone: the changes of turn {} are held, and have not landed. {resume} goes on with it.",
                    turn.turn
                ));
                return Ok(());
            }
        }
        output::print("nothing to undo");
        Ok(())
    }

    async fn list_turns(&self, session: &str) -> Result<()> {
        match self.harness.turns(session).await?.as_slice() {
            [] => output::note("This conversation has no turn yet."),
            turns => {
                sessions::print_turns(turns);
                output::note("/rewind N goes back to the end of turn N, and 0 to the start.");
            }
        }
        Ok(())
    }

    async fn compact(&mut self, session: &str) -> Result<()> {
        self.refresh().await?;
        let spinner = output::progress("summarising");
        let rounds = self.harness.compact(session, &self.flags.model.overrides()).await?;
        drop(spinner);
        output::print(&match rounds {
            0 => "nothing to summarise".to_owned(),
            _ => format!("summarised {}", counted(rounds, "round")),
        });
        Ok(())
    }

    /// A model that cannot be set up leaves the choice as it was.
    async fn choose_model(&mut self, name: Option<&str>) -> Result<()> {
        self.refresh().await?;
        let chosen = self.flags.model.with_model(name);
        self.harness.check_agent(&chosen.overrides())?;
        let models = self.harness.models(&chosen.overrides(), &|name| env::var(name).ok())?;
        let names: Vec<_> = models.iter().map(|model| inert_line(model.name())).collect();
        output::print(&format!("model: {}", names.join(", then ")));
        self.flags.model = chosen;
        Ok(())
    }

    async fn show_cost(&self, session: &str) -> Result<()> {
        let totals = self.harness.session(session).await?;
        let (turns, tokens, cost) =
            totals.map_or((0, 0, Some(0.0)), |it| (it.turns, it.tokens, it.cost));
        let cost = cost.map_or("cost unknown without `model.prices`".to_owned(), |cost| {
            format!("cost {cost:.4}")
        });
        output::print(&format!("{}, {tokens} tokens, {cost}", counted(turns, "turn")));
        Ok(())
    }
}
