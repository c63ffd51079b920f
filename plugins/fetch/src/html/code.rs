//! Code blocks and spans, whose text stays exactly as the page shows it.

use htmd::Element;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;

/// What highlighters put before a language's name, to make a class of it.
const LANGUAGE_PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
/// Classes that come with a language's bare name, in Pandoc, SyntaxHighlighter and highlight.js.
const LANGUAGE_MARKERS: [&str; 3] = ["sourceCode", "brush:", "hljs"];

pub(super) fn block(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let code = text(element.node).replace('\\', r"\\");
    let code = code.trim_start_matches('\n').trim_end();
    let fence = "`".repeat(longest_backticks(code).max(2) + 1);
    let language = language(element.node).unwrap_or_default();
    (!code.is_empty()).then(|| format!("\n\n{fence}{language}\n{code}\n{fence}\n\n").into())
}

pub(super) fn span(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let node = element.node;
    let is_link = |node: &Node| node.tag_name() == Some("a") && node.attr("href").is_some();
    // A span can hold neither, and they matter more than the backticks.
    if holds_blocks(node) || node.find(is_link).is_some() {
        return Some(handlers.walk_children(node, element.context));
    }
    let text = text(node);
    if text.trim().contains('\n') && node.find(|it| it.tag_name() == Some("br")).is_some() {
        return block(handlers, element);
    }
    let code = super::one_line(&text).replace('\\', r"\\");
    if code.is_empty() {
        return Some(text.into());
    }
    let fence = "`".repeat(longest_backticks(&code) + 1);
    let space = |wanted: bool| if wanted { " " } else { "" };
    let (before, after) = (space(text.starts_with(' ')), space(text.ends_with(' ')));
    let padding = space(code.starts_with('`') || code.ends_with('`'));
    Some(format!("{before}{fence}{padding}{code}{padding}{fence}{after}").into())
}

/// Whether `node` holds something that cannot be put on one line.
pub(super) fn holds_blocks(node: &Node) -> bool {
    let is_block = |node: &Node| matches!(node.tag_name(), Some("ol" | "pre" | "table" | "ul"));
    node.find(is_block).is_some()
}

/// The text in `node`, with the line breaks that its elements make.
pub(super) fn text(node: &Node) -> String {
    fn collect(node: &Node, text: &mut String) {
        let is_line = matches!(node.tag_name(), Some("div" | "li" | "p" | "tr"));
        let end_line = |text: &mut String| {
            if is_line && !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
        };
        end_line(text);
        match node.tag_name() {
            Some("br") => text.push('\n'),
            Some("button") => {}
            Some(_) => node.children().iter().for_each(|child| collect(&child, text)),
            None => text.push_str(node.text().as_deref().unwrap_or_default()),
        }
        end_line(text);
    }
    let mut text = String::new();
    collect(node, &mut text);
    text.replace('\u{a0}', " ")
}

fn longest_backticks(code: &str) -> usize {
    code.split(|it| it != '`').map(str::len).max().unwrap_or(0)
}

/// Highlighters name it on the `<code>`, on the `<pre>`, or up to two elements further out.
fn language(pre: &Node) -> Option<String> {
    let code = pre.find(|node| node.tag_name() == Some("code"));
    let outer = std::iter::successors(Some(pre.clone()), Node::parent).take(3);
    let name = code.into_iter().chain(outer).find_map(|node| named_language(&node))?;
    let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || "+#.-_".contains(it));
    (is_name && !matches!(&*name, "default" | "none")).then_some(name)
}

fn named_language(node: &Node) -> Option<String> {
    if let Some(name) = node.attr("data-language").or_else(|| node.attr("data-lang")) {
        return Some(name.to_string());
    }
    let classes = node.attr("class")?;
    let classes: Vec<_> = classes.split([' ', ';', ',']).filter(|it| !it.is_empty()).collect();
    let prefixed = |prefix| classes.iter().find_map(|class| class.strip_prefix(prefix));
    let name = LANGUAGE_PREFIXES.into_iter().find_map(prefixed).or_else(|| match classes[..] {
        [marker, name, ..] if LANGUAGE_MARKERS.contains(&marker) => Some(name),
        // This is how rustdoc says it.
        ["rust", ..] => Some("rust"),
        _ => None,
    });
    name.map(str::to_owned)
}
