//! Writes a tree as Markdown, with `htmd` and a few handlers in place of its own.
//!
//! A handler returns escaped text, so it must double the backslashes in anything that it copies.

use std::io;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, HrStyle, Options};
use htmd::{Element, HtmlToMarkdown};
use markup5ever_rcdom::Handle;
use url::Url;

use super::dom::is_heading;
use super::{code, one_line, table};

pub(super) fn write(document: &Handle, base: Url) -> io::Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        hr_style: HrStyle::Dashes,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let with_base = |handler: fn(&dyn Handlers, &Element, &Url) -> String| {
        let base = base.clone();
        move |handlers: &dyn Handlers, element: &Element| {
            Some(handler(handlers, element, &base).into())
        }
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["a"], with_base(link))
        .add_handler(vec!["img"], with_base(image))
        .add_handler(vec!["frame", "iframe"], with_base(frame))
        .add_handler(vec!["pre", "listing", "plaintext", "xmp"], code::block)
        .add_handler(vec!["code", "kbd", "samp", "tt"], code::span)
        .add_handler(vec!["table"], table::table)
        .add_handler(vec!["ol", "ul"], list)
        .add_handler(vec!["b", "del", "em", "i", "s", "span", "strike", "strong", "sup"], inline)
        .add_handler(vec!["input"], checkbox)
        .add_handler(vec!["math"], formula)
        .build();
    Ok(unescape(converter.convert(document)?.trim()))
}

/// Drops the escapes that only a renderer needs. A model should read and quote `$5` and
/// `max_size`, and not `\$5` and `max\_size`.
fn unescape(markdown: &str) -> String {
    let mut plain = String::with_capacity(markdown.len());
    let mut characters = markdown.chars().peekable();
    while let Some(character) = characters.next() {
        let opens_line = plain.is_empty() || plain.ends_with('\n');
        let is_needless = |next: &char| match next {
            '`' | '|' => false,
            '#' | '*' | '+' | '-' | '=' | '>' | '~' => !opens_line,
            other => other.is_ascii_punctuation(),
        };
        let escaped = if character == '\\' { characters.next_if(is_needless) } else { None };
        plain.push(escaped.unwrap_or(character));
    }
    plain
}

/// `None` for what cannot be followed, and for `data:`, which is of no use as text.
fn destination(base: &Url, reference: &str) -> Option<String> {
    let url = base.join(reference).ok()?;
    if matches!(url.scheme(), "about" | "blob" | "data" | "javascript" | "vbscript") {
        return None;
    }
    let url = url.as_str().replace(' ', "%20").replace('\\', "%5C");
    let balanced = url.matches('(').count() == url.matches(')').count();
    Some(if balanced { url } else { url.replace('(', "%28").replace(')', "%29") })
}

fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> String {
    let node = element.node;
    let content = handlers.walk_children_content(node, element.context);
    let Some(href) = node.attr("href") else { return content };
    let Some(url) = destination(base, &href) else { return content };
    let in_heading = || node.parent().is_some_and(|it| it.tag_name().is_some_and(is_heading));
    match content.trim() {
        "¶" | "§" | "#" | r"\#" | "🔗" if href.contains('#') => String::new(),
        _ if href.starts_with('#') && in_heading() => content,
        "" => match node.attr("aria-label").filter(|_| !href.starts_with('#')) {
            Some(label) => around(&content, &format!("[{}]({url})", one_line(&label))),
            None => content,
        },
        // Markdown's links cannot hold blocks, so the link follows them or takes only the first.
        text if code::holds_blocks(node) => format!("\n\n{text}\n\n[Link]({url})\n\n"),
        text => {
            let (first, rest) = text.split_at(text.find("\n\n").unwrap_or(text.len()));
            let label = first.trim_start_matches('#').strip_prefix(' ').unwrap_or(first);
            let heading_marker = &first[..first.len() - label.len()];
            around(&content, &format!("{heading_marker}[{}]({url}){rest}", one_line(label)))
        }
    }
}

/// `marked` with the white space that was around `content`.
fn around(content: &str, marked: &str) -> String {
    let before = &content[..content.len() - content.trim_start().len()];
    let after = &content[content.trim_end().len().max(before.len())..];
    [before, marked, after].concat()
}

fn image(_: &dyn Handlers, element: &Element, base: &Url) -> String {
    let node = element.node;
    let alt = node.attr("alt").map(|alt| one_line(&alt).replace('\\', r"\\"));
    // An image that loads late has a placeholder in `src`.
    let mut sources = ["data-src", "src"].into_iter().filter_map(|name| node.attr(name));
    match (alt, sources.find_map(|source| destination(base, &source))) {
        (Some(alt), Some(url)) if !alt.is_empty() => format!("![{alt}]({url})"),
        (None, Some(url)) => format!("![]({url})"),
        // An empty `alt` marks a decoration.
        (alt, _) => alt.unwrap_or_default(),
    }
}

fn frame(_: &dyn Handlers, element: &Element, base: &Url) -> String {
    let url = element.node.attr("src").and_then(|source| destination(base, &source));
    url.map(|url| format!("\n\n[Embedded page]({url})\n\n")).unwrap_or_default()
}

/// Browsers indent a list that is directly in another, as if it were in the item before it.
fn list(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let list = handlers.fallback(element)?;
    let indent = match element.node.parent().as_ref().and_then(Node::tag_name) {
        Some("ul") => "\n  ",
        Some("ol") => "\n    ",
        _ => return Some(list),
    };
    Some(format!("\n{}", list.content.trim_matches('\n')).replace('\n', indent).into())
}

fn inline(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, element.context);
    let text = content.trim();
    let marked = match element.tag {
        _ if text.is_empty() || text.contains("\n\n") || content.starts_with("\n\n") => None,
        "b" | "strong" => Some(format!("**{text}**")),
        "em" | "i" => Some(format!("*{text}*")),
        "del" | "s" | "strike" => Some(format!("~~{text}~~")),
        // Without the mark, 10 to the 6th would read as 106.
        "sup" if !text.starts_with('[') => Some(format!("^{text}")),
        _ => None,
    };
    Some(marked.map(|marked| around(&content, &marked)).unwrap_or(content).into())
}

fn checkbox(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let in_item = element.node.parent()?.tag_name() == Some("li");
    let mark = if element.node.attr("checked").is_some() { "[x] " } else { "[ ] " };
    (in_item && &*element.node.attr("type")? == "checkbox").then(|| mark.into())
}

/// MathML as the TeX that it was made from, where the page has that.
fn formula(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let annotation = element.node.find(|node| node.tag_name() == Some("annotation"));
    let tex = annotation.map(|node| code::text(&node));
    match tex.or_else(|| Some(element.node.attr("alttext")?.to_string())) {
        Some(tex) => Some(format!("${}$", one_line(&tex).replace('\\', r"\\")).into()),
        None => Some(handlers.walk_children(element.node, element.context)),
    }
}
