//! What makes a paragraph a heading or an item of a list.

use std::collections::HashMap;
use std::iter::successors;

use roxmltree::Node;

use super::xml::{attribute, children, number, value};

/// How many styles are followed through `basedOn`, which may run in a circle.
const MAX_ANCESTORS: usize = 16;
/// The outline level that stands for ordinary text.
const BODY_TEXT: usize = 9;

/// What a paragraph or a style sets. It takes the rest from the style that it is based on.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties {
    /// 0 for the top heading.
    outline: Option<usize>,
    pub(super) list: Option<usize>,
    pub(super) level: Option<usize>,
    /// How deep a style such as "List Bullet 2" indents, though its list has only one level.
    pub(super) depth: Option<usize>,
}

#[derive(Default)]
pub(super) struct Styles(HashMap<String, Style>);

struct Style {
    based_on: Option<String>,
    properties: Properties,
}

impl Properties {
    fn of(node: Node) -> Self {
        Self {
            outline: number(node, &["pPr", "outlineLvl"]),
            list: number(node, &["pPr", "numPr", "numId"]),
            level: number(node, &["pPr", "numPr", "ilvl"]),
            depth: None,
        }
    }

    fn or(self, base: Self) -> Self {
        Self {
            outline: self.outline.or(base.outline),
            list: self.list.or(base.list),
            level: self.level.or(base.level),
            depth: self.depth.or(base.depth),
        }
    }

    /// The level of a heading in Markdown, from 1 to 6.
    pub(super) fn heading(self) -> Option<usize> {
        self.outline.filter(|&level| level < BODY_TEXT).map(|level| level.min(5) + 1)
    }
}

impl Styles {
    pub(super) fn read(root: Node) -> Self {
        let style = |node| {
            // Ids are translated into the writer's language, and the names of built-in styles not.
            let name = value(node, &["name"]).unwrap_or_default().to_lowercase();
            let rank = |kind: &str| name.strip_prefix(kind)?.parse::<usize>().ok()?.checked_sub(1);
            let named = Properties {
                outline: if name == "title" { Some(0) } else { rank("heading ") },
                depth: rank("list bullet ").or_else(|| rank("list number ")),
                ..Properties::default()
            };
            let based_on = value(node, &["basedOn"]).map(str::to_owned);
            let properties = Properties::of(node).or(named);
            Some((attribute(node, "styleId")?.to_owned(), Style { based_on, properties }))
        };
        Self(children(root, "style").filter_map(style).collect())
    }

    pub(super) fn properties(&self, paragraph: Node) -> Properties {
        let own = value(paragraph, &["pPr", "pStyle"]).and_then(|id| self.0.get(id));
        let styles = successors(own, |style| self.0.get(style.based_on.as_ref()?));
        let inherited = styles.take(MAX_ANCESTORS).map(|style| style.properties);
        inherited.fold(Properties::of(paragraph), Properties::or)
    }
}
