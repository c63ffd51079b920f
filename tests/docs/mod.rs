//! Holds the README and the manual to the product.

mod blocks;
mod links;
mod names;

use std::collections::BTreeSet;
use std::fs;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{names_in, repository};

/// What can be checked in a Markdown file.
#[derive(Default)]
struct Page {
    path: String,
    /// Each fenced block's info string and text.
    blocks: Vec<(String, String)>,
    /// The code within sentences and tables.
    spans: Vec<String>,
    links: Vec<String>,
    anchors: BTreeSet<String>,
}

impl Page {
    fn read(path: &str) -> Self {
        let markdown = fs::read_to_string(repository(path)).unwrap();
        let mut page = Self { path: path.to_owned(), ..Self::default() };
        let (mut info, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))) => {
                    (info, text) = (kind.into_string(), String::new());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(more) => text.push_str(&more),
                Event::Code(span) => {
                    text.push_str(&span);
                    page.spans.push(span.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.extend([anchor(&text)]),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((info.clone(), text.clone())),
                _ => {}
            }
        }
        page
    }
}

/// The name that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    String::from_iter(kept).to_lowercase().replace(' ', "-")
}

/// The README, the manual and the benchmarks' notes.
fn pages() -> Vec<Page> {
    let manual = names_in("docs").into_iter().map(|name| format!("docs/{name}"));
    let benchmarks = names_in("bench").into_iter().map(|name| format!("bench/{name}/README.md"));
    let paths = ["README.md".to_owned()].into_iter().chain(manual).chain(benchmarks);
    let is_page = |path: &String| path.ends_with(".md") && repository(path).is_file();
    paths.filter(is_page).map(|path| Page::read(&path)).collect()
}
