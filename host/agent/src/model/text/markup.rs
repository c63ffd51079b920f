//! Finds the calls or the answer in a reply, in one pass from left to right.
//!
//! JSON counts as a call only where a model would put one: in `<tool_call>` tags, on lines of its
//! own, or at the very start or end. In the middle of a sentence it is only being talked about.

use std::ops::Range;

use super::lenient::{self, Flaw, Scanned};
use super::shape::{self, Shape};
use super::{pattern, prompt};
use crate::model::ToolSpec;
use crate::model::conversation::{Arguments, Reply, Stop, ToolCall};

const MAX_CALLS: usize = 1024;

/// Adds the calls in `text` to `reply`. Returns the prose before them, and the answer if one is
/// marked as such, or else why the reply cannot be read, in words for the model.
pub(super) fn find<'a>(
    text: &'a str,
    tools: &[ToolSpec],
    reply: &mut Reply,
) -> (&'a str, Result<Option<String>, String>) {
    let mut reader = Reader { text, tools, reply, prose_end: text.len() };
    let outcome = reader.run();
    (&text[..reader.prose_end], outcome)
}

/// The length of the `{"answer": "` with which `text` opens, if it does.
pub(super) fn answer_opening(text: &str) -> Option<usize> {
    let opening = pattern!(r#"\A\{\s*(?:"type"\s*:\s*"final"\s*,\s*)?"answer"\s*:\s*""#);
    opening.find(text).map(|found| found.end())
}

/// What one stretch of markup turned out to be.
enum Step {
    /// Go on from this offset.
    Continue(usize),
    /// Nothing after it counts. Holds the answer, unless that is the prose.
    End(Option<String>),
}

struct Reader<'a> {
    text: &'a str,
    tools: &'a [ToolSpec],
    reply: &'a mut Reply,
    /// Where the first markup begins.
    prose_end: usize,
}

impl Reader<'_> {
    fn run(&mut self) -> Result<Option<String>, String> {
        let markup = pattern!(
            r#"(?xm)
              (?: ^ | \AThought:[^\n{]*?\x20 ) (?<label>
                  (?<final> \**(?i-u:final\x20answer)\**:\** )
                | \**(?i-u:action)\**:\**[\x20\t]*`? (?<name>[[:word:].-]+) `?[\x20\t]* (?:\(|\r?$) )
            | (?<invented> ^Observation: | <tool_response | ^The\x20tool\x20\S+\x20(?:returned|failed): )
            | (?<lead> (?: ^(?i-u:action):\s* )? (?: ```[[:word:]]*\s* )? (?<tag> <tool_call>\s* (?:```[[:word:]]*\s*)? )? )
              (?: \[\s* )? \{ \s* (?: ["'/] | [[:word:]]+\s*: )
            | (?<bare> <tool_call> )"#
        );
        let mut at = 0;
        while let Some(found) = markup.captures_at(self.text, at) {
            let whole = found.name("label").unwrap_or(found.get_match());
            let step = if let Some(lead) = found.name("lead") {
                self.json(lead.start(), lead.end(), found.name("tag").is_some())?
            } else if let Some(name) = found.name("name") {
                self.action(whole.start(), name.as_str(), whole.end())?
            } else if !self.reply.calls.is_empty() && found.name("bare").is_none() {
                // The model went on to imagine the result.
                Step::End(None)
            } else if found.name("final").is_some() {
                self.prose_end = self.prose_end.min(whole.start());
                Step::End(Some(self.text[whole.end()..].trim().to_owned()))
            } else if found.name("bare").is_some() {
                self.bare_tag(whole.start(), whole.end())?
            } else {
                Step::Continue(whole.end())
            };
            match step {
                Step::Continue(_) if self.reply.calls.len() > MAX_CALLS => {
                    return Err(invalid(&format!("more than {MAX_CALLS} calls")));
                }
                Step::Continue(next) => at = next,
                Step::End(answer) => return Ok(answer),
            }
        }
        Ok(None)
    }

    /// A value at `open`, whose fence or tag begins at `start`.
    fn json(&mut self, start: usize, open: usize, tagged: bool) -> Result<Step, String> {
        let Scanned { length, value } = lenient::scan(&self.text[open..]);
        let end = open + length;
        let closers = pattern!(r"\A(?:\s*(?:```|</tool_call>))*[ \t\r]*").find(&self.text[end..]);
        let after = &self.text[end + closers.map_or(0, |found| found.len())..];
        let begins_line =
            start == 0 || self.text[..start].trim_end_matches([' ', '\t']).ends_with('\n');
        let follows_call =
            !self.reply.calls.is_empty() && self.text[..start].trim_end().ends_with(['}', ',']);
        let ends_line = after.is_empty() || after.starts_with(['\n', '{', '<', ',']);
        // The end of a cut reply may be the middle of a sentence.
        let is_last = after.is_empty() && (self.reply.stop != Stop::Cut || value.is_err());
        if !(tagged || start == 0 || is_last || ((begins_line || follows_call) && ends_line)) {
            return Ok(Step::Continue(end));
        }
        let value = match value {
            Ok(value) => value,
            Err(flaw) => return self.flawed(start, open..end, tagged, &flaw),
        };
        let alone = start == 0 && after.is_empty();
        let concludes = after.is_empty() && (begins_line || value["answer"].is_string());
        let (shape, thought) = shape::of(&value, self.tools);
        let step = match shape {
            Shape::Calls { calls, sure } if sure || tagged || alone => {
                self.reply.calls.extend(calls);
                Step::Continue(end)
            }
            Shape::Answer(_) if !self.reply.calls.is_empty() => return Ok(Step::End(None)),
            Shape::Answer(answer) if tagged || (start == 0 && ends_line) || concludes => {
                Step::End(Some(answer))
            }
            _ if tagged || matches!(shape, Shape::Botched) => {
                return Err(prompt!("problem-shape").into());
            }
            _ => return Ok(Step::Continue(end)),
        };
        self.reply.thought.push_str(&thought);
        self.prose_end = self.prose_end.min(start);
        Ok(step)
    }

    /// A value that does not parse is prose, unless it set out to be a call or an answer.
    fn flawed(
        &mut self,
        start: usize,
        span: Range<usize>,
        tagged: bool,
        flaw: &Flaw,
    ) -> Result<Step, String> {
        let written = &self.text[span.clone()];
        let named = pattern!(
            r#"(?-u:\b)(?i-u:(tool(?:_?name)?)|action|name)["']?\s*[:=]\s*(?:["']([[:word:].-]+)["'])?"#
        );
        let named = named.captures_iter(written).find_map(|found| {
            let name = found.get(2).map(|name| name.as_str());
            (tagged || found.get(1).is_some() || name.is_some_and(|name| self.knows(name)))
                .then_some(name)
        });
        let answer = answer_opening(written);
        if named.is_none()
            && answer.is_none()
            && !tagged
            && !(start == 0 && opens_like_a_call(written))
        {
            return Ok(Step::Continue(span.end));
        }
        self.prose_end = self.prose_end.min(start);
        match (answer, named.flatten()) {
            (Some(opening), _) if self.is_cut(flaw) => {
                let (so_far, _) = lenient::decode_prefix(&written[opening..]);
                Ok(Step::End(Some(so_far)))
            }
            (None, Some(name)) => self.broken_call(name, written, flaw),
            _ => Err(describe(flaw)),
        }
    }

    /// `Action: name(key=value)`, or `Action: name` and `Action Input: {…}` on the next line.
    fn action(&mut self, start: usize, name: &str, end: usize) -> Result<Step, String> {
        let input = pattern!(r"\A\s*\**(?i-u:action input)\**:\**\s*(?:```[[:word:]]*\s*)?")
            .find(&self.text[end..]);
        let open = match input {
            _ if self.text[..end].ends_with('(') => end - 1,
            Some(label) => end + label.end(),
            None if self.knows(name) => return Err(prompt!("problem-shape").into()),
            None => return Ok(Step::Continue(end)),
        };
        // Prose has lines such as "Action: restart (twice)".
        let meant = self.knows(name) || input.is_some() || self.text[..open].ends_with(name);
        if !meant {
            return Ok(Step::Continue(end));
        }
        self.prose_end = self.prose_end.min(start);
        // In `name({…})`, the object is all the arguments.
        let open = open + usize::from(self.text[open..].starts_with("({"));
        if !self.text[open..].starts_with(['(', '{']) {
            return Err(prompt!("problem-shape").into());
        }
        let Scanned { length, value } = lenient::scan(&self.text[open..]);
        match value {
            Ok(arguments) => {
                self.reply.calls.push(ToolCall::new(name, arguments));
                Ok(Step::Continue(open + length))
            }
            Err(flaw) => self.broken_call(name, &self.text[open..], &flaw),
        }
    }

    /// A `<tool_call>` tag that no object follows.
    fn bare_tag(&mut self, start: usize, end: usize) -> Result<Step, String> {
        let rest = &self.text[end..];
        if let Some(empty) = pattern!(r"\A\s*(?:\[\s*\]\s*)?(?:</tool_call>|\z)").find(rest) {
            // A model's way to say that it needs no tool.
            self.prose_end = self.prose_end.min(start);
            let answer = rest[empty.end()..].trim();
            return Ok(Step::End((!answer.is_empty()).then(|| answer.to_owned())));
        }
        if start == 0
            || self.text[..start].ends_with('\n')
            || rest.trim_start().starts_with(['[', '{'])
        {
            return Err(prompt!("problem-shape").into());
        }
        Ok(Step::Continue(end))
    }

    /// What the output cap cut is reported as that, since writing it again would not help.
    fn broken_call(&mut self, name: &str, written: &str, flaw: &Flaw) -> Result<Step, String> {
        if !self.is_cut(flaw) {
            return Err(describe(flaw));
        }
        let arguments = Arguments::Cut(written.to_owned());
        self.reply.calls.push(ToolCall { name: name.to_owned(), arguments, wire_id: None });
        Ok(Step::End(None))
    }

    fn is_cut(&self, flaw: &Flaw) -> bool {
        self.reply.stop == Stop::Cut && matches!(flaw, Flaw::Unclosed)
    }

    fn knows(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }
}

fn opens_like_a_call(written: &str) -> bool {
    pattern!(r#"\A[\[\s]*\{\s*["']?(?i-u:tool|action|thought|type["']?\s*:\s*["'](?:tool|final))"#)
        .is_match(written)
}

fn describe(flaw: &Flaw) -> String {
    match flaw {
        Flaw::Unclosed => prompt!("problem-unclosed").into(),
        Flaw::Invalid(detail) => invalid(detail),
    }
}

fn invalid(detail: &str) -> String {
    prompt!("problem-invalid").replace("{detail}", detail)
}
