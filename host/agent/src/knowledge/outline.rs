//! The headings of a Markdown document. The `notes` plugin is built with this same file, so that it
//! finds every section that a search names.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// A rule right under a paragraph makes all of it a heading, which nobody means.
const MAX_TITLE_CHARS: usize = 200;

#[derive(Clone)]
pub(super) struct Heading {
    pub level: HeadingLevel,
    /// Its title after those above it, without markup, as in `Plans > June`.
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
        let titles =
            above.iter().map(|(_, title)| title.as_str()).filter(|title| !title.is_empty());
        let path = titles.collect::<Vec<_>>().join(" > ");
        Heading { level, path, span: offset + span.start..offset + span.end }
    };
    titles(body).into_iter().map(heading).collect()
}

fn titles(markdown: &str) -> Vec<(HeadingLevel, String, Range<usize>)> {
    let mut titles = Vec::new();
    let mut title: Option<String> = None;
    let mut depth = 0_usize;
    let parser = Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH);
    for (event, span) in parser.into_offset_iter() {
        match (event, &mut title) {
            (Event::Start(Tag::Heading { .. }), _) if depth == 0 => title = Some(String::new()),
            (Event::End(TagEnd::Heading(level)), Some(_)) => {
                let short = title.take().filter(|title| title.chars().count() <= MAX_TITLE_CHARS);
                titles.extend(short.map(|title| (level, plain(&title), span)));
            }
            (Event::Text(text) | Event::Code(text), Some(title)) => title.push_str(&text),
            (Event::SoftBreak | Event::HardBreak, Some(title)) => title.push(' '),
            (Event::InlineHtml(tag), Some(title)) if is_line_break(&tag) => title.push(' '),
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    titles
}

fn is_line_break(tag: &str) -> bool {
    tag.trim_matches(['<', '>', '/', ' ']).eq_ignore_ascii_case("br")
}

/// `title` without the markup that editors add to CommonMark, and with single spaces.
fn plain(title: &str) -> String {
    let mut title = without_attributes(title.trim_end()).to_owned();
    while let Some((before, link, after)) = enclosed(&title, "[[", "]]") {
        let shown = link.rsplit_once('|').map_or(link, |(_page, alias)| alias);
        title = [before, shown, after].concat();
    }
    while let Some((before, highlighted, after)) = enclosed(&title, "==", "==") {
        title = [before, highlighted, after].concat();
    }
    title.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Drops `{#id}`, `{.class}` or `{: #id}`. The parser's own option would drop the end of
/// `GET /users/{id}` too.
fn without_attributes(title: &str) -> &str {
    let parts = title.strip_suffix('}').and_then(|open| open.rsplit_once('{'));
    let parts =
        parts.filter(|(_, list)| list.trim_start_matches([':', ' ']).starts_with(['#', '.']));
    parts.map_or(title, |(title, _)| title)
}

/// What is before, between and after two marks that touch the words between them.
fn enclosed<'a>(text: &'a str, open: &str, close: &str) -> Option<(&'a str, &'a str, &'a str)> {
    let (before, rest) = text.split_once(open)?;
    let (inside, after) = rest.split_once(close)?;
    (!inside.is_empty() && inside.trim() == inside).then_some((before, inside, after))
}
