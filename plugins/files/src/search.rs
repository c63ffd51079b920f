//! Searching names and contents.

use std::io::{self, Read};

use grep_matcher::{LineTerminator, Matcher};
use grep_searcher::{Searcher, SearcherBuilder};
use paddock_sdk::tool;

use crate::disk::{self, File, Kind};
use crate::found::Found;
use crate::query::Query;
use crate::short_lines::{MAX_LINE, ShortLines};
use crate::text::{Format, as_utf8};
use crate::walk::{Scope, Walk};
use crate::{KIB, MIB, Result, path};

const MAX_CONTEXT: u32 = 100;
/// The most memory for a line and its context.
const MAX_HEAP: usize = 24 * MIB;
/// A file is taken for binary if there is a zero among this many first bytes.
const SAMPLE: usize = 32 * KIB;
/// A smaller file is searched in one piece, and a larger one as a stream.
const BUFFER: usize = MIB;

/// Finds text in the contents and names of files, ignoring case. Gives path:line: text.
/// Use it with one word and no path when you do not know where something is.
#[tool(read_only)]
pub(crate) fn search_files(
    /// Plain text, unless regex is true
    query: String,
    /// Default: everywhere
    path: Option<String>,
    regex: Option<bool>,
    /// Only such files, as in *.md
    glob: Option<String>,
    /// Lines to show around each match
    context: Option<u32>,
    /// Also what .gitignore leaves out
    include_ignored: Option<bool>,
) -> Result<String> {
    let is_regex = regex.unwrap_or(false);
    let mut search = Search::new(Query::new(&query, is_regex)?, context.unwrap_or(0));
    let include_ignored = include_ignored.unwrap_or(false);
    let mut walk = Walk::new(Scope { path, glob, recursive: true, include_ignored })?;
    for entry in walk.by_ref().filter(|entry| entry.kind != Kind::Folder) {
        // A pattern that is meant for lines, such as `\d`, would match many names by chance.
        if !is_regex {
            search.name(&entry.path);
        }
        if entry.kind != Kind::Special {
            search.contents(&entry.path);
        }
        if search.found.is_cut {
            break;
        }
    }

    let Found { mut text, matches, is_cut } = search.found;
    if is_cut {
        text += &format!("[Stopped at {matches} matches. Narrow the query or path.]");
    } else if matches == 0 {
        let hint = if is_regex { "" } else { hint(&query) };
        text += &format!("No matches in the text files that may be read.{hint}");
        text += walk.ignored_hint();
    }
    Ok(text.trim_end_matches('\n').to_owned())
}

/// What to try after plain text was not found.
fn hint(query: &str) -> &'static str {
    if ["|", "\\", ".*", ".+", "^"].iter().any(|sign| query.contains(sign)) {
        " If the query is a regular expression, set regex to true."
    } else if query.trim().contains(' ') {
        " Search again, for a single word."
    } else {
        ""
    }
}

/// What is kept from one file to the next.
struct Search {
    query: Query,
    searcher: Searcher,
    buffer: Vec<u8>,
    found: Found,
}

impl Search {
    fn new(query: Query, context: u32) -> Self {
        let context = context.min(MAX_CONTEXT) as usize;
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .before_context(context)
            .after_context(context)
            .heap_limit(Some(MAX_HEAP))
            .build();
        Self { query, searcher, buffer: vec![0; BUFFER], found: Found::default() }
    }

    fn name(&mut self, path: &str) {
        let (_, name) = path::split(path);
        if self.query.matcher.is_match(name.as_bytes()) == Ok(true) {
            self.found.add_name(path);
        }
    }

    /// Passes over a file that is binary or may not be read.
    fn contents(&mut self, path: &str) {
        let Ok(mut file) = disk::open(path) else { return };
        let Ok(mut length) = fill(&mut file, &mut self.buffer[..SAMPLE]) else { return };
        let is_utf8 = Format::of(&self.buffer[..length]).is_utf8();
        if is_utf8 && memchr::memchr(0, &self.buffer[..length]).is_some() {
            return;
        }
        if length == SAMPLE {
            let Ok(more) = fill(&mut file, &mut self.buffer[SAMPLE..]) else { return };
            length += more;
        }
        let (start, is_whole) = (&self.buffer[..length], length < BUFFER);
        if is_whole && is_utf8 && !self.query.may_match(start) {
            return;
        }

        let matcher = &self.query.matcher;
        let lines = self.found.lines_of(path, matcher);
        let has_cut = if is_whole {
            self.searcher.search_slice(matcher, start, lines).map(|()| false)
        } else {
            let mut text = ShortLines::new(as_utf8(start.chain(file)));
            self.searcher.search_reader(matcher, &mut text, lines).map(|()| text.has_cut)
        };
        self.found.text += &match has_cut {
            Ok(false) => return,
            Ok(true) => {
                format!("[Searched only the first {} MiB of a line in {path}.]\n", MAX_LINE / MIB)
            }
            Err(error) => format!("[Searched only part of {path}: {error}.]\n"),
        };
    }
}

/// Reads until the buffer is full or the file ends.
fn fill(file: &mut File, buffer: &mut [u8]) -> io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match file.read(&mut buffer[length..])? {
            0 => break,
            read => length += read,
        }
    }
    Ok(length)
}
