//! Looking things up by local name, since Word's two dialects differ only in their namespaces.

use roxmltree::Node;

pub(super) fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub(super) fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|it| it.name() == name).map(|it| it.value())
}

pub(super) fn children<'a, 'x>(
    node: Node<'a, 'x>,
    wanted: &str,
) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| name(*child) == wanted)
}

/// The element that `path` leads down to.
pub(super) fn find<'a, 'x>(node: Node<'a, 'x>, path: &[&str]) -> Option<Node<'a, 'x>> {
    path.iter().try_fold(node, |node, step| children(node, step).next())
}

/// The `val` of that element, which is where Word keeps every setting.
pub(super) fn value<'a>(node: Node<'a, '_>, path: &[&str]) -> Option<&'a str> {
    attribute(find(node, path)?, "val")
}

pub(super) fn number(node: Node, path: &[&str]) -> Option<usize> {
    value(node, path)?.parse().ok()
}
