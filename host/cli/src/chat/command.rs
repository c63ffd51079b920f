//! The slash commands.

use console::style;

use crate::view::wrap;

/// Each command's name, its argument and what it does.
const COMMANDS: [(&str, &str, &str); 11] = [
    ("/help", "", "Show this list"),
    ("/diff", "", "Show what this conversation has changed"),
    ("/resume", "[TURN]", "Go on with the latest turn that waits or was stopped"),
    ("/undo", "", "Take back the files of the latest turn that changed any"),
    ("/rewind", "[TURN]", "List the turns, or go back to the end of one, files included"),
    ("/compact", "", "Replace the conversation so far with a summary"),
    ("/model", "[NAME]", "Show the model, or change it from the next turn on"),
    ("/tools", "", "List the tools"),
    ("/cost", "", "Show the tokens and cost of this conversation"),
    ("/new", "", "Start a new conversation"),
    ("/exit", "", "Leave, as Ctrl-D does"),
];

const KEYS: &str = "\
@PATH gives the model a file or a folder's listing. Tab completes paths and commands.
Alt-Enter, or \\ and Enter, adds a line. Up and Ctrl-R find earlier messages.
During a turn, a line that you type reaches the model at its next step, and Ctrl-C stops the turn.";

/// A line that is for the chat itself.
#[derive(Debug, PartialEq)]
pub(crate) enum Command<'a> {
    Help,
    Diff,
    Resume(Option<&'a str>),
    Undo,
    Rewind(Option<&'a str>),
    Compact,
    Model(Option<&'a str>),
    Tools,
    Cost,
    New,
    Exit,
}

impl<'a> Command<'a> {
    /// `None` for a message, which may begin with a slash too: `/etc is full`, `/undo is broken`.
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace();
        Some(match (words.next()?, words.next(), words.next()) {
            ("/help", None, _) => Self::Help,
            ("/diff", None, _) => Self::Diff,
            ("/resume", turn, None) => Self::Resume(turn),
            ("/undo", None, _) => Self::Undo,
            ("/rewind", turn, None) => Self::Rewind(turn),
            ("/compact", None, _) => Self::Compact,
            ("/model", name, None) => Self::Model(name),
            ("/tools", None, _) => Self::Tools,
            ("/cost", None, _) => Self::Cost,
            ("/new", None, _) => Self::New,
            ("/exit" | "/quit", None, _) => Self::Exit,
            _ => return None,
        })
    }
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.into_iter().map(|(name, ..)| name)
}

/// Whether `line` is one word that only looks like a command, such as `/hlep`.
pub(crate) fn is_unknown(line: &str) -> bool {
    let name = line.trim().strip_prefix('/');
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic()))
        && Command::parse(line).is_none()
}

pub(crate) fn help() -> String {
    let rows = COMMANDS.map(|(name, argument, effect)| {
        let effect = wrap::to_terminal(effect, 16);
        format!("{} {effect}\n", style(format!("{:15}", format!("{name} {argument}"))).bold())
    });
    format!("{}\n{}", rows.concat(), wrap::to_terminal(KEYS, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_command_parses_and_a_sentence_does_not() {
        assert!(names().all(|name| Command::parse(name).is_some()));
        assert_eq!(Command::parse(" /rewind 2 "), Some(Command::Rewind(Some("2"))));
        for message in ["/undo is broken", "/model the data first", "/new\nfile", "/etc", "help"] {
            assert_eq!(Command::parse(message), None, "{message}");
        }
    }
}
