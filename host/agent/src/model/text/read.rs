//! Turns the text of a reply into thought, remark, calls and answer.

use super::{CALL_OPENINGS, UNPARSED_SOURCE, markup, pattern, prompt};
use crate::model::ToolSpec;
use crate::model::conversation::{Echo, Reply, Stop, ToolCall};

/// Moves a leading `<think>` block, which some servers leave in the text, to the thought.
pub(in crate::model) fn separate_thought(reply: &mut Reply) {
    if let Some(found) =
        pattern!(r"(?s)\A\s*<think(?:ing)?>(.*?)(?:</think(?:ing)?>\s*|\z)").captures(&reply.text)
    {
        reply.thought.push_str(found[1].trim());
        reply.text = reply.text[found[0].len()..].to_owned();
    }
}

/// Takes a reply that is nothing but JSON calls of `tools` for those calls. With native tools,
/// small models sometimes forget the markup by which their server would have known them.
pub(in crate::model) fn read_bare_calls(reply: &mut Reply, tools: &[ToolSpec]) {
    let text = reply.text.trim();
    let is_bare = reply.calls.is_empty()
        && reply.stop == Stop::Complete
        && CALL_OPENINGS.iter().any(|opening| text.starts_with(opening))
        && text.ends_with(['}', ']', '`', '>']);
    if !is_bare {
        return;
    }
    let mut found = Reply::default();
    let is_offered = |call: &ToolCall| tools.iter().any(|tool| tool.name == call.name);
    if let ("", Ok(None)) = markup::find(text, tools, &mut found)
        && !found.calls.is_empty()
        && found.calls.iter().all(is_offered)
    {
        // The echo holds the call as text, and would show it twice.
        (reply.text, reply.calls, reply.echo) = (String::new(), found.calls, None);
    }
}

/// Replaces the text of `reply` with what it means.
pub(in crate::model) fn read(reply: &mut Reply, tools: &[ToolSpec]) {
    separate_thought(reply);
    // Some templates open the block themselves, so that only its end shows.
    if let Some((thought, rest)) = reply.text.split_once("\n</think>") {
        reply.thought.push_str(thought.trim());
        reply.text = rest.to_owned();
    }
    if !reply.calls.is_empty() || reply.stop == Stop::Refused {
        return;
    }
    let written = std::mem::take(&mut reply.text);
    let text = written.trim();
    let (prose, outcome) = markup::find(text, tools, reply);
    let (thought, remark) = split_prose(prose);
    reply.thought.push_str(thought);

    let problem = match outcome {
        Ok(answer) => {
            reply.text = answer.unwrap_or_else(|| remark.to_owned());
            if !reply.text.is_empty() || !reply.calls.is_empty() || reply.stop == Stop::Cut {
                return;
            }
            prompt!("problem-empty").to_owned()
        }
        Err(problem) => problem,
    };
    reply.calls.clear();
    reply.stop = Stop::Unparsed(problem);
    reply.echo = Some(Echo { source: UNPARSED_SOURCE.into(), data: text.into() });
}

/// Parts a `Thought:` paragraph from the words for the user.
fn split_prose(prose: &str) -> (&str, &str) {
    match pattern!(r"(?s)\A(?i-u:thought):(.*?)(?:\n\n|\z)").captures(prose) {
        Some(found) => (
            found.get(1).map_or("", |thought| thought.as_str().trim()),
            prose[found[0].len()..].trim(),
        ),
        None => ("", prose.trim()),
    }
}
