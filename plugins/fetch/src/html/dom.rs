//! Questions about the nodes of a parsed page.

use html5ever::ns;
use html5ever::tendril::StrTendril;
use markup5ever_rcdom::{Handle, NodeData};

/// An element's name, and nothing for any other node.
pub(super) fn tag(node: &Handle) -> &str {
    match &node.data {
        NodeData::Element { name, .. } => &name.local,
        _ => "",
    }
}

/// Whether `node` is this element of HTML, and not its namesake in SVG.
pub(super) fn is_html(node: &Handle, tag: &str) -> bool {
    matches!(&node.data, NodeData::Element { name, .. } if name.ns == ns!(html) && &*name.local == tag)
}

pub(super) fn is_heading(tag: &str) -> bool {
    matches!(tag, "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

pub(super) fn attribute(node: &Handle, name: &str) -> Option<StrTendril> {
    let NodeData::Element { attrs, .. } = &node.data else { return None };
    attrs.borrow().iter().find(|it| &*it.name.local == name).map(|it| it.value.clone())
}

pub(super) fn has(node: &Handle, name: &str) -> bool {
    attribute(node, name).is_some()
}

/// Whether any word of an attribute such as `class` is among `words`.
pub(super) fn lists(node: &Handle, name: &str, words: &[&str]) -> bool {
    let is_wanted = |word: &str| words.iter().any(|it| it.eq_ignore_ascii_case(word));
    attribute(node, name).is_some_and(|value| value.split_ascii_whitespace().any(is_wanted))
}

/// The first node that is `wanted`, starting with `node` itself.
pub(super) fn find(node: &Handle, wanted: &dyn Fn(&Handle) -> bool) -> Option<Handle> {
    if wanted(node) {
        return Some(node.clone());
    }
    node.children.borrow().iter().find_map(|child| find(child, wanted))
}

/// All the text in `node`.
pub(super) fn text(node: &Handle) -> String {
    match &node.data {
        NodeData::Text { contents } => contents.borrow().to_string(),
        _ => node.children.borrow().iter().map(text).collect(),
    }
}
