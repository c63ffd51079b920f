//! `paddock sessions`

use anyhow::Result;
use paddock_harness::error::usage;
use paddock_harness::text::{counted, inert_line};
use paddock_harness::{Harness, Rewound, SessionSummary, TurnSummary};

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::undo::print_restored;
use crate::view::{figure, glimpse};

/// How many conversations a person is shown. A script gets all.
const SCREENFUL: usize = 30;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List conversations, latest first
    List {
        /// At most this many [default: 30; with --json, all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// List the turns of a conversation
    Show {
        /// The conversation's name, or `last`
        session: String,
    },
    /// Take a conversation and the files back to the end of an earlier turn
    Rewind {
        /// The conversation's name, or `last`
        session: String,
        /// The last turn to keep; 0 keeps none
        turn: usize,
    },
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let harness = global.harness().await?;
    match args.command {
        Command::List { limit } => {
            let mut sessions = harness.sessions().await?;
            let limit = limit.unwrap_or(if global.json { usize::MAX } else { SCREENFUL });
            let more = sessions.split_off(limit.min(sessions.len())).len();
            print(global, sessions.as_slice(), print_sessions);
            if more > 0 && !global.json {
                output::note(&format!("And {more} more; see --limit."));
            }
        }
        Command::Show { session } => {
            let turns = harness.turns(&find(&harness, session).await?).await?;
            print(global, turns.as_slice(), print_turns);
        }
        Command::Rewind { session, turn } => {
            let rewound = harness.rewind(&find(&harness, session).await?, turn).await?;
            print(global, &rewound, print_rewound);
        }
    }
    Ok(Exit::Done)
}

/// The conversation that the operator means by `name`.
async fn find(harness: &Harness, name: String) -> Result<String> {
    let found = match harness.session(&name).await? {
        None if name == "last" => harness.latest_session().await?,
        session => session.map(|it| it.name),
    };
    let missing = format!("there is no conversation `{name}`; `paddock sessions list` shows them");
    found.ok_or_else(|| usage(missing))
}

fn print<T: serde::Serialize + ?Sized>(global: &Global, result: &T, as_text: fn(&T)) {
    if global.json { output::print_json(&result) } else { as_text(result) }
}

fn print_sessions(sessions: &[SessionSummary]) {
    if sessions.is_empty() {
        return output::note("No conversations.");
    }
    let row = |name: &str, updated: &str, turns: &str, cost: &str, title: &str| {
        output::print(&format!("{name:12}  {updated:20}  {turns:>5}  {cost:>8}  {title}"));
    };
    row("SESSION", "UPDATED", "TURNS", "COST", "TITLE");
    for SessionSummary { name, title, turns, cost, updated, .. } in sessions {
        let (updated, cost) = (format!("{updated:.0}"), figure(*cost, 4, ""));
        row(&inert_line(name), &updated, &turns.to_string(), &cost, &glimpse(title, 50));
    }
}

pub(crate) fn print_turns(turns: &[TurnSummary]) {
    if turns.is_empty() {
        return output::note("No turns.");
    }
    output::print(&format!("TURN  {:12}  {:11}  {:>8}  TASK", "RUN", "STATUS", "COST"));
    for TurnSummary { turn, run_id, task, status, cost, .. } in turns {
        let (cost, task) = (figure(*cost, 4, ""), glimpse(task, 50));
        output::print(&format!("{turn:4}  {run_id:12}  {status:11}  {cost:>8}  {task}"));
    }
}

pub(crate) fn print_rewound(Rewound { turns, removed, changes, requests, .. }: &Rewound) {
    for turn in removed {
        output::print(&format!("removed turn {}: {}", turn.turn, glimpse(&turn.task, 60)));
    }
    print_restored(changes, false, requests);
    output::print(&format!("the conversation has {}", counted(*turns, "turn")));
}
