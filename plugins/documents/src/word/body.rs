//! Paragraphs and tables, wherever they stand.

use std::collections::HashMap;
use std::iter::repeat_n;

use roxmltree::Node;

use super::numbering::{LEVELS, Numbering};
use super::styles::Styles;
use super::xml::{attribute, find, name, number, value};
use crate::markdown::{Markdown, is_exponent, one_line, plain};

/// The most columns that Word allows a table.
const MAX_COLUMNS: usize = 63;

pub(super) struct Body {
    pub(super) styles: Styles,
    pub(super) numbering: Numbering,
    /// The targets of the links in the part that is being read, by id.
    pub(super) links: HashMap<String, String>,
    /// The labels of the notes that the text has referred to, in order.
    pub(super) notes: Vec<String>,
}

impl Body {
    /// The paragraphs and tables in a document, a cell, a note or a text box.
    pub(super) fn blocks(&mut self, parent: Node) -> String {
        let mut markdown = Markdown::default();
        let mut in_list = false;
        for block in nearest(parent, &["p", "tbl"]) {
            if name(block) == "tbl" {
                self.table(block, &mut markdown);
                in_list = false;
            } else if let Some((text, is_item)) = self.paragraph(block) {
                if in_list && is_item {
                    markdown.line(&text)
                } else {
                    markdown.block(&text)
                }
                in_list = is_item;
            }
        }
        markdown.finish()
    }

    /// A paragraph that has text, and whether it is an item of a list.
    fn paragraph(&mut self, paragraph: Node) -> Option<(String, bool)> {
        let text = self.inline(paragraph);
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let properties = self.styles.properties(paragraph);
        let level = properties.level.unwrap_or(0);
        let label = properties.list.and_then(|list| self.numbering.next(list, level));
        Some(match (properties.heading(), label) {
            (Some(rank), label) => {
                let title = one_line(&format!("{} {text}", label.unwrap_or_default()));
                (format!("{} {title}", "#".repeat(rank)), false)
            }
            (None, Some(label)) => {
                let depth = level.max(properties.depth.unwrap_or(0)).min(LEVELS);
                (format!("{}{} {}", "    ".repeat(depth), marker(&label), plain(text)), true)
            }
            (None, None) => (plain(text), false),
        })
    }

    fn inline(&mut self, parent: Node) -> String {
        let mut text = String::new();
        for node in parent.children().filter(|node| is_shown(*node)) {
            match name(node) {
                "t" => text += node.text().unwrap_or_default(),
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                "footnoteReference" => text += &self.refer("", node),
                "endnoteReference" => text += &self.refer("end", node),
                "commentReference" => text += &self.refer("comment", node),
                "r" => text += &self.run(node),
                "hyperlink" => text += &self.link(node),
                "txbxContent" => text += &format!("\n{}", self.blocks(node)),
                "docPr" => {
                    let description = attribute(node, "descr").filter(|it| !it.is_empty());
                    text.extend(description.map(|it| format!("[Picture: {}]", one_line(it))));
                }
                // Properties hold tab stops, and `rt` is the reading aid above a Japanese word.
                "pPr" | "rPr" | "rt" => {}
                _ => text += &self.inline(node),
            }
        }
        text
    }

    fn run(&mut self, run: Node) -> String {
        let text = self.inline(run);
        let is_raised = value(run, &["rPr", "vertAlign"]) == Some("superscript");
        if is_raised && is_exponent(&text) { format!("^{text}") } else { text }
    }

    fn refer(&mut self, prefix: &str, reference: Node) -> String {
        let label = note_label(prefix, reference);
        self.notes.push(label.clone());
        label
    }

    fn link(&mut self, link: Node) -> String {
        let text = self.inline(link);
        match attribute(link, "id").and_then(|id| self.links.get(id)) {
            Some(target) if *target != text && !text.is_empty() => format!("[{text}]({target})"),
            _ => text,
        }
    }

    fn table(&mut self, table: Node, markdown: &mut Markdown) {
        let rows: Vec<_> = nearest(table, &["tr"]).into_iter().map(|row| self.row(row)).collect();
        if let Some(width @ 1..) = rows.iter().map(Vec::len).max() {
            markdown.table(width, rows.into_iter());
        }
    }

    /// A merged cell is followed by empty ones, so that the columns stay in line.
    fn row(&mut self, row: Node) -> Vec<String> {
        let empty = |count: usize| repeat_n(String::new(), count.min(MAX_COLUMNS));
        let mut cells = Vec::from_iter(empty(number(row, &["trPr", "gridBefore"]).unwrap_or(0)));
        for cell in nearest(row, &["tc"]) {
            cells.push(self.blocks(cell));
            cells.extend(empty(number(cell, &["tcPr", "gridSpan"]).unwrap_or(1).saturating_sub(1)));
        }
        cells
    }
}

/// Markdown's name for a note, such as `[^2]`, from the note or from a reference to it.
pub(super) fn note_label(prefix: &str, node: Node) -> String {
    format!("[^{prefix}{}]", attribute(node, "id").unwrap_or_default())
}

/// Markdown has only bullets and plain numbers, so any other label follows a bullet.
fn marker(label: &str) -> String {
    match label.strip_suffix(['.', ')']).map(str::parse::<u32>) {
        Some(Ok(_)) => label.to_owned(),
        _ => format!("- {label}").trim_end().to_owned(),
    }
}

/// The outermost elements below `parent` that have one of these names. Form fields and tracked
/// insertions may wrap anything.
fn nearest<'a, 'x>(parent: Node<'a, 'x>, names: &[&str]) -> Vec<Node<'a, 'x>> {
    let within = |node| if names.contains(&name(node)) { vec![node] } else { nearest(node, names) };
    parent.children().filter(|node| is_shown(*node)).flat_map(within).collect()
}

/// False for what is deleted or hidden, and for the copy of a drawing that older readers get.
fn is_shown(node: Node) -> bool {
    match name(node) {
        "" | "del" | "moveFrom" | "Fallback" => false,
        "tr" => find(node, &["trPr", "del"]).is_none(),
        "r" => {
            let hiding = ["rPr", "vanish"];
            find(node, &hiding).is_none() || matches!(value(node, &hiding), Some("0" | "false"))
        }
        _ => true,
    }
}
