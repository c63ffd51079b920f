//! Granted tools as commands.
//!
//! A tool never takes the name of a builtin or a program, since scripts rely on those. Such a tool
//! is the command `tool:NAME`.

use std::cell::LazyCell;
use std::sync::OnceLock;

use bashkit::{BashBuilder, Builtin, BuiltinContext, ExecResult, Result, async_trait};
use paddock_sdk::calls;

use super::Shared;
use crate::schema::Schema;
use crate::{flags, output};

const PREFIX: &str = "tool:";

/// The words of bash's grammar that are valid names for a tool.
const KEYWORDS: [&str; 17] = [
    "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "in",
    "select", "then", "time", "until", "while",
];

/// `other_commands` is called only when there are tools, since it has to build an interpreter.
pub(super) fn register(
    mut builder: BashBuilder,
    shared: &Shared,
    other_commands: impl FnOnce() -> Vec<String>,
) -> BashBuilder {
    let taken = LazyCell::new(other_commands);
    let mut commands: Vec<String> = Vec::new();
    for tool in calls::tools() {
        let is_taken = taken.contains(&tool.name) || KEYWORDS.contains(&tool.name.as_str());
        let command = if is_taken { format!("{PREFIX}{}", tool.name) } else { tool.name.clone() };
        commands.push(command.clone());
        let builtin = Tool { command: command.clone(), tool, schema: OnceLock::new() };
        builder = builder.builtin(command, Box::new(builtin));
    }
    shared.tool_commands.get_or_init(|| commands);
    builder
}

/// Tells the model when it runs a command whose name a tool has too.
pub(super) fn note_if_shadowed(shared: &Shared, name: &str) {
    if shared.tool_commands().iter().any(|command| command.strip_prefix(PREFIX) == Some(name)) {
        let note = format!("`{name}` ran the command. The tool of that name is `{PREFIX}{name}`.");
        shared.notes().add(&note);
    }
}

struct Tool {
    command: String,
    tool: calls::Tool,
    /// Parsed at the first use, since most scripts use few of the tools.
    schema: OnceLock<Schema>,
}

#[async_trait]
impl Builtin for Tool {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let Self { command, tool, schema } = self;
        let schema = schema.get_or_init(|| Schema::parse(&tool.input_schema));
        if flags::wants_help(schema, context.args) {
            return Ok(ExecResult::ok(schema.help(command, &tool.description)));
        }
        let arguments =
            flags::to_json(schema, context.args, context.stdin_bytes().unwrap_or_default());
        Ok(match arguments.and_then(|arguments| calls::call_json(&tool.name, &arguments)) {
            Ok(mut text) => {
                output::end_line(&mut text);
                ExecResult::ok(text)
            }
            Err(error) => ExecResult::err(format!("{command}: {}\n", error.trim_end()), 1),
        })
    }
}
