//! A note's text, and its sections.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use crate::outline::{Heading, headings};
use crate::{Result, lookup, omitted};

/// As in the index.
const MAX_BYTES: u64 = 4 << 20;
const BOM: char = '\u{feff}';

/// A note exactly as it was saved.
pub(crate) struct Note(pub String);

/// A heading and what lies under it, subsections included. The whole note has no heading.
struct Section {
    heading: Option<Heading>,
    body: Range<usize>,
}

/// The host does not say whether a file that may not be read exists, so neither does this.
pub(crate) fn missing(path: &str) -> String {
    format!("{path} is no note, or may not be read. search_notes gives the paths.")
}

impl Note {
    pub(crate) fn read(path: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|_| missing(path))? as u64 > MAX_BYTES {
            return Err(format!("{path} is over {} MiB, too large for a note.", MAX_BYTES >> 20));
        }
        let text = String::from_utf8(bytes);
        text.map(Self).map_err(|_| format!("{path} is not UTF-8 text, and must be saved as that."))
    }

    /// The section with its heading, or the whole note.
    pub(crate) fn part(&self, heading: Option<&str>) -> Result<&str> {
        let Section { heading, body } = self.section(heading)?;
        let start = heading.map_or(body.start, |heading| heading.span.start);
        Ok(self.0[start..body.end].trim_end())
    }

    /// The note with `content` in place of a section's text, or after it. All else stays as it is.
    pub(crate) fn updated(
        &self,
        heading: Option<&str>,
        content: &str,
        append: bool,
    ) -> Result<String> {
        let Section { heading, body } = self.section(heading)?;
        let content = omitted::restore(content, &self.0)?.replace("\r\n", "\n");
        let content = content.trim_start_matches([BOM, '\n']).trim_end();
        let content = heading.map_or(content, |it| lookup::without_repeated(&it, content));
        let old = &self.0[body.clone()];
        let filled = old.trim_end().len();
        let gap = old[..filled].len() - old[..filled].trim_start_matches(['\r', '\n']).len();
        let before = &self.0[..body.start + if append { filled } else { gap }];
        let after = &self.0[body.end..];

        let opens = before.ends_with('\n') || before.trim_start_matches(BOM).is_empty();
        let lead = if opens { "" } else { "\n" };
        let trail = if after.is_empty() { "\n" } else { "\n\n" };
        let ending = if self.0.contains("\r\n") { "\r\n" } else { "\n" };
        Ok([before, &format!("{lead}{content}{trail}").replace('\n', ending), after].concat())
    }

    fn section(&self, heading: Option<&str>) -> Result<Section> {
        let Some(wanted) = heading.filter(|heading| !heading.trim().is_empty()) else {
            let start = self.0.len() - self.0.trim_start_matches(BOM).len();
            return Ok(Section { heading: None, body: start..self.0.len() });
        };
        let all = headings(&self.0);
        let found = lookup::find(&all, &self.0, wanted)?;
        let mut later = all.iter().filter(|it| it.span.start > found.span.start);
        let end = later.find(|it| it.level <= found.level).map_or(self.0.len(), |it| it.span.start);
        Ok(Section { heading: Some(found.clone()), body: found.span.end..end })
    }
}
