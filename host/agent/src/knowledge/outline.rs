//! The headings of a Markdown document. The `notes` plugin is built with this same file, so that it
//! finds every section that a search names.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

/// A rule right under a paragraph makes all of it a heading, which nobody means.
const MAX_TITLE_CHARS: usize = 200;

pub(super) struct Heading {
    pub level: HeadingLevel,
    /// Its title after those above it, as in `Plans > June`.
    pub path: String,
    /// Its own lines.
    pub span: Range<usize>,
}

/// The text between the fences of the front matter, and what follows them.
pub(super) fn split_front_matter(document: &str) -> (&str, &str) {
    let text = document.trim_start_matches(['\u{feff}', '\r', '\n']);
    let mut lines = text.split_inclusive('\n');
    let Some(fence) = lines.next().filter(|line| matches!(line.trim_end(), "---" | "+++")) else {
        return ("", text);
    };
    let mut end = fence.len();
    for line in lines {
        if line.trim_end() == fence.trim_end() {
            return (&text[fence.len()..end], &text[end + line.len()..]);
        }
        end += line.len();
    }
    ("", text)
}

/// The headings that lie in no front matter, code, quotation or list.
pub(super) fn headings(document: &str) -> Vec<Heading> {
    let (_, body) = split_front_matter(document);
    let offset = document.len() - body.len();
    let mut above: Vec<(HeadingLevel, String)> = Vec::new();
    let heading = |(level, title, span): (HeadingLevel, String, Range<usize>)| {
        above.retain(|(outer, _)| *outer < level);
        above.push((level, title));
        let titles = above.iter().map(|(_, title)| title.trim()).filter(|title| !title.is_empty());
        let path = titles.collect::<Vec<_>>().join(" > ");
        Heading { level, path, span: offset + span.start..offset + span.end }
    };
    titles(body).into_iter().map(heading).collect()
}

fn titles(markdown: &str) -> Vec<(HeadingLevel, String, Range<usize>)> {
    let mut titles = Vec::new();
    let mut title: Option<String> = None;
    let mut depth = 0_usize;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        match (event, &mut title) {
            (Event::Start(Tag::Heading { .. }), _) if depth == 0 => title = Some(String::new()),
            (Event::End(TagEnd::Heading(level)), Some(_)) => {
                let short = title.take().filter(|title| title.chars().count() <= MAX_TITLE_CHARS);
                titles.extend(short.map(|title| (level, title, span)));
            }
            (Event::Text(text) | Event::Code(text), Some(title)) => title.push_str(&text),
            (Event::SoftBreak | Event::HardBreak, Some(title)) => title.push(' '),
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    titles
}
