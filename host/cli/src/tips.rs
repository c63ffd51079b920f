//! Tips for slips on the command line that clap's own would not cure.

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue};

use crate::commands::Cli;

/// Puts our tip, if there is one, in the place of clap's.
pub(crate) fn with_tip(mut error: clap::Error) -> clap::Error {
    if let Some(tip) = tip(&error) {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip(error: &clap::Error) -> Option<String> {
    let typed = Cli::command().ignore_errors(true).try_get_matches().ok()?;
    let context = |kind| error.get(kind).map(ToString::to_string);
    let is_extra = error.kind() == clap::error::ErrorKind::UnknownArgument
        && context(ContextKind::SuggestedArg).is_none();
    let extra = context(ContextKind::InvalidArg).filter(|_| is_extra);
    match (typed.subcommand_name(), extra) {
        (Some("run"), Some(word)) if !word.starts_with('-') => {
            Some(r#"put the whole task in quotes: paddock run "What is 2 + 2?""#.to_owned())
        }
        (Some("call"), Some(_)) => Some(
            r#"a tool's arguments are one JSON object in quotes: '{"name": "value"}'"#.to_owned(),
        ),
        (None, _) => missing_command(&context(ContextKind::InvalidSubcommand)?),
        _ => None,
    }
}

/// `word` stands where a command should, and may be what follows one.
fn missing_command(word: &str) -> Option<String> {
    if word.contains(' ') {
        return Some(r#"to give the agent a task: paddock run "What is 2 + 2?""#.to_owned());
    }
    let cli = Cli::command();
    let groups = cli.get_subcommands().filter(|group| group.find_subcommand(word).is_some());
    let whole: Vec<_> = groups.map(|it| format!("'paddock {} {word}'", it.get_name())).collect();
    (!whole.is_empty()).then(|| format!("did you mean {}?", whole.join(" or ")))
}
