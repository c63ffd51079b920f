//! A note's text, and its sections.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use crate::Result;
use crate::outline::{Heading, headings};

/// As in the index.
const MAX_BYTES: u64 = 4 << 20;
const MAX_LISTED: usize = 30;
const BOM: char = '\u{feff}';

/// A note exactly as it was saved.
pub(crate) struct Note(pub String);

/// Where a heading starts, and what lies under it, subsections included.
struct Section {
    start: usize,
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
        let Section { start, body } = self.section(heading)?;
        Ok(self.0[start..body.end].trim_end())
    }

    /// The note with `content` in place of a section's text, or after it. All else stays as it is.
    pub(crate) fn updated(
        &self,
        heading: Option<&str>,
        content: &str,
        append: bool,
    ) -> Result<String> {
        let Section { start, body } = self.section(heading)?;
        let content = content.replace("\r\n", "\n");
        let mut content = content.trim_start_matches([BOM, '\n']).trim_end();
        // Models often repeat the heading that they were shown.
        if let Some((first, rest)) = content.split_once('\n')
            && start < body.start
            && first == self.0[start..body.start].trim_end()
        {
            content = rest.trim_start_matches('\n');
        }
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
            return Ok(Section { start, body: start..self.0.len() });
        };
        let all = headings(&self.0);
        let found = find(&all, wanted)?;
        let mut later = all.iter().filter(|it| it.span.start > found.span.start);
        let end = later.find(|it| it.level <= found.level).map_or(self.0.len(), |it| it.span.start);
        Ok(Section { start: found.span.start, body: found.span.end..end })
    }
}

/// Takes a whole path, or its end.
fn find<'a>(all: &'a [Heading], wanted: &str) -> Result<&'a Heading> {
    let name = wanted.trim_start_matches(['#', ' ']).trim_end().to_lowercase();
    let ending = format!(" > {name}");
    let mut found: Vec<_> = all.iter().filter(|it| it.path.to_lowercase() == name).collect();
    if found.is_empty() {
        found.extend(all.iter().filter(|it| it.path.to_lowercase().ends_with(&ending)));
    }
    let list = |headings: &[&Heading]| {
        headings.iter().take(MAX_LISTED).map(|it| format!("\n- {}", it.path)).collect::<String>()
    };
    match found[..] {
        [only] => Ok(only),
        [] if all.is_empty() => Err("the note has no headings. Leave `heading` out.".into()),
        [] => Err(format!("no heading is {wanted:?}. There are:{}", list(&Vec::from_iter(all)))),
        _ => Err(format!("{wanted:?} fits several. Give one in full, or none:{}", list(&found))),
    }
}
