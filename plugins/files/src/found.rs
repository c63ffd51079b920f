//! Writing down what a search finds.

use std::io;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

use crate::KIB;
use crate::excerpt::excerpt;

const MAX_MATCHES: usize = 100;
/// The size past which a result takes no more matches.
const MAX_RESULT: usize = 256 * KIB;
/// How many characters of a line are shown.
const WIDTH: usize = 200;

/// The result so far.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) text: String,
    pub(crate) matches: usize,
    /// Whether there was a match that it had no room for.
    pub(crate) is_cut: bool,
}

impl Found {
    pub(crate) fn add_name(&mut self, path: &str) {
        if self.admit() {
            self.text.extend([path, "\n"]);
        }
    }

    /// Takes the lines that a searcher finds in one file.
    pub(crate) fn lines_of<'a>(
        &'a mut self,
        path: &'a str,
        matcher: &'a RegexMatcher,
    ) -> Lines<'a> {
        Lines { path, matcher, found: self, is_first: true }
    }

    /// Counts a match, if there is room for it.
    fn admit(&mut self) -> bool {
        self.is_cut |= self.matches == MAX_MATCHES || self.text.len() > MAX_RESULT;
        self.matches += usize::from(!self.is_cut);
        !self.is_cut
    }
}

/// Writes down the lines of one file, as `grep` prints them.
pub(crate) struct Lines<'a> {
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
