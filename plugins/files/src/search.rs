//! Searching names and contents.

use std::io::{self, Read};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use paddock_sdk::tool;

use crate::disk::{File, Kind};
use crate::excerpt::excerpt;
use crate::query::Query;
use crate::text::Format;
use crate::walk::{Scope, Walk};
use crate::{KIB, MIB, Result, path};

const MAX_MATCHES: usize = 100;
const MAX_CONTEXT: u32 = 100;
/// The size past which a result takes no more matches.
const MAX_RESULT: usize = 256 * KIB;
/// The most memory for a line and its context.
const MAX_LINE: usize = 24 * MIB;
/// A file is taken for binary if there is a zero among this many first bytes.
const SAMPLE: usize = 32 * KIB;
/// A smaller file is searched in one piece, and a larger one as a stream.
const BUFFER: usize = MIB;
/// How many characters of a line are shown.
const WIDTH: usize = 200;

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
            .heap_limit(Some(MAX_LINE))
            .build();
        Self { query, searcher, buffer: vec![0; BUFFER], found: Found::default() }
    }

    fn name(&mut self, path: &str) {
        let (_, name) = path::split(path);
        if self.query.matcher.is_match(name.as_bytes()) == Ok(true) && self.found.admit() {
            self.found.text.extend([path, "\n"]);
        }
    }

    /// Passes over a file that is binary or may not be read.
    fn contents(&mut self, path: &str) {
        let Ok(mut file) = File::open(path) else { return };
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
        let lines = Lines { path, matcher, found: &mut self.found, is_first: true };
        let searched = if is_whole {
            self.searcher.search_slice(matcher, start, lines)
        } else {
            self.searcher.search_reader(matcher, start.chain(file), lines)
        };
        if searched.is_err() {
            let reason = format!("it has a line of over {} MiB, or a read failed", MAX_LINE / MIB);
            self.found.text += &format!("[Searched only part of {path}: {reason}.]\n");
        }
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

/// The result so far.
#[derive(Default)]
struct Found {
    text: String,
    matches: usize,
    /// Whether there was a match that it had no room for.
    is_cut: bool,
}

impl Found {
    /// Counts a match, if there is room for it.
    fn admit(&mut self) -> bool {
        self.is_cut |= self.matches == MAX_MATCHES || self.text.len() > MAX_RESULT;
        self.matches += usize::from(!self.is_cut);
        !self.is_cut
    }
}

/// Writes down the lines of one file, as `grep` prints them.
struct Lines<'a> {
    path: &'a str,
    matcher: &'a RegexMatcher,
    found: &'a mut Found,
    is_first: bool,
}

impl Lines<'_> {
    fn write(&mut self, searcher: &Searcher, number: Option<u64>, mark: char, line: &[u8]) {
        let has_context = searcher.after_context() > 0;
        if std::mem::take(&mut self.is_first) && has_context && !self.found.text.is_empty() {
            self.found.text += "--\n";
        }
        let line = String::from_utf8_lossy(line);
        let offset = self.matcher.find(line.as_bytes()).ok().flatten().map_or(0, |it| it.start());
        let shown = excerpt(line.trim_end(), offset, WIDTH);
        // Indentation says something only beside other lines.
        let shown = if has_context { &shown } else { shown.trim_start() };
        let (path, number) = (self.path, number.unwrap_or_default());
        self.found.text += &format!("{path}{mark}{number}{mark} {shown}\n");
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, searcher: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        if self.found.admit() {
            self.write(searcher, line.line_number(), ':', line.bytes());
        }
        Ok(!self.found.is_cut)
    }

    fn context(&mut self, searcher: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.write(searcher, line.line_number(), '-', line.bytes());
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.found.text += "--\n";
        Ok(true)
    }
}
