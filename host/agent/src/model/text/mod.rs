//! The text protocol: tool calls as JSON in the reply, for models without tool calling.
//!
//! We ask for one form and read many, since models fall back on whichever they were trained on.

#[cfg(test)]
mod fuzz;
mod lenient;
mod live;
mod markup;
mod read;
mod shape;
#[cfg(test)]
mod tests;
mod write;

pub(super) use live::Live;
pub(super) use read::{read, read_bare_calls, separate_thought};
pub(super) use write::{Form, Schema, correction, inert, request};

/// Marks the echo of a reply that did not parse, which goes back as it was written.
const UNPARSED_SOURCE: &str = "text-protocol";

/// How a reply starts that may be nothing but a call.
const CALL_OPENINGS: [&str; 6] = ["{", "[{", "[\n", "<tool_call>", "```json", "```\n"];

/// One of the files in `prompts/text-protocol`.
macro_rules! prompt {
    ($name:literal) => {
        include_str!(concat!("../../../prompts/text-protocol/", $name, ".md")).trim_end()
    };
}
use prompt;

/// A pattern that is compiled on first use.
macro_rules! pattern {
    ($pattern:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("the pattern is a literal")
        });
        &*PATTERN
    }};
}
use pattern;
