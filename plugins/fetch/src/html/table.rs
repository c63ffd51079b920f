//! Tables. Those of `htmd` need `<th>` cells, lose row headers and ignore spans.

use htmd::Element;
use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;

use super::dom::is_heading;

/// The widest span, and the most empty cells that a short row is filled up with.
const MAX_SPAN: usize = 100;
/// A longer cell is not repeated in the further rows that it spans.
const MAX_REPEATED_BYTES: usize = 200;

pub(super) fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let table = element.node;
    if is_layout(table) {
        return Some(format!("\n\n{}\n\n", layout(handlers, table).trim_matches('\n')).into());
    }
    let mut grid = Grid::default();
    for_each_row(table, |row, opens_group| {
        if opens_group {
            grid.spanning.clear();
        }
        let cells = row.children();
        grid.push(cells.iter().filter(is_cell).map(|cell| Cell::of(handlers, &cell)));
    });
    let caption =
        table.children().iter().find(|it| it.tag_name() == Some("caption")).map(|it| {
            handlers.walk_children_content(&it, Context::INLINE).trim().to_owned() + "\n\n"
        });
    Some(format!("\n\n{}{}\n", caption.unwrap_or_default(), grid.markdown()).into())
}

fn is_cell(node: &Node) -> bool {
    matches!(node.tag_name(), Some("td" | "th"))
}

/// Visits the rows in the order in which they are shown, and says which is the first of its group.
fn for_each_row(table: &Node, mut visit: impl FnMut(&Node, bool)) {
    for kind in ["thead", "tbody", "tfoot"] {
        for group in table.children().iter().filter(|it| it.tag_name() == Some(kind)) {
            let rows = group.children();
            let rows = rows.iter().filter(|it| it.tag_name() == Some("tr"));
            rows.enumerate().for_each(|(index, row)| visit(&row, index == 0));
        }
    }
}

/// Whether the table only places its cells on the page, and their rows and columns mean nothing.
fn is_layout(table: &Node) -> bool {
    let is_block = |node: &Node| {
        node.tag_name().is_some_and(|tag| is_heading(tag) || matches!(tag, "pre" | "table"))
    };
    let (mut columns, mut has_headers, mut has_blocks) = (0, false, false);
    let (mut rows, mut has_paragraphs) = (0, false);
    for_each_row(table, |row, _| {
        let cells = row.children();
        rows += 1;
        columns = columns.max(cells.iter().filter(is_cell).count());
        has_headers |= cells.iter().any(|cell| cell.tag_name() == Some("th"));
        has_headers |= row.parent().is_some_and(|group| group.tag_name() == Some("thead"));
        has_blocks |= row.find(is_block).is_some();
        has_paragraphs |= row.find(|it| matches!(it.tag_name(), Some("p" | "ul" | "ol"))).is_some();
    });
    let is_presentation = matches!(table.attr("role").as_deref(), Some("presentation" | "none"));
    is_presentation || !has_headers && (columns < 2 || has_blocks || rows == 1 && has_paragraphs)
}

/// Each cell as a block of its own.
fn layout(handlers: &dyn Handlers, node: &Node) -> String {
    if is_cell(node) || node.tag_name() == Some("caption") {
        let content = handlers.walk_children_content(node, Context::BLOCK);
        return if content.trim().is_empty() {
            String::new()
        } else {
            format!("{}\n\n", content.trim())
        };
    }
    node.children().iter().map(|child| layout(handlers, &child)).collect()
}

#[derive(Clone, Default)]
struct Cell {
    text: String,
    columns: usize,
    rows: usize,
}

impl Cell {
    fn of(handlers: &dyn Handlers, node: &Node) -> Self {
        let span = |name| node.attr(name).and_then(|count| count.trim().parse::<usize>().ok());
        let content = handlers.walk_children_content(node, Context::INLINE);
        let lines = content.trim().lines().map(str::trim_end).filter(|line| !line.is_empty());
        Self {
            text: lines.collect::<Vec<_>>().join("<br>").replace('|', r"\|"),
            columns: span("colspan").unwrap_or(1).clamp(1, MAX_SPAN),
            // Zero stands for all the rows of the group.
            rows: span("rowspan").map_or(1, |rows| if rows == 0 { usize::MAX } else { rows }),
        }
    }
}

/// Rows of cells with the spans undone, since Markdown has none.
#[derive(Default)]
struct Grid {
    /// Each row's Markdown without its empty end, and the number of cells in that.
    rows: Vec<(String, usize)>,
    /// For each column, the cell that reaches down into it, with the rows that it still covers.
    spanning: Vec<Cell>,
    /// The columns up to the last in which a cell starts.
    width: usize,
}

impl Grid {
    /// A cell is repeated in each row that it spans, and leaves its further columns empty.
    fn push(&mut self, mut cells: impl Iterator<Item = Cell>) {
        let mut row: Vec<String> = Vec::new();
        loop {
            let column = row.len();
            if let Some(above) = self.spanning.get_mut(column).filter(|above| above.rows > 0) {
                above.rows -= 1;
                row.push(above.text.clone());
            } else if let Some(cell) = cells.next() {
                self.width = self.width.max(column + 1);
                self.reach_down(&cell, column);
                row.push(cell.text);
                row.resize(column + cell.columns, String::new());
            } else if column < self.spanning.len() {
                row.push(String::new());
            } else {
                break;
            }
        }
        let filled = row.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1);
        if !row.is_empty() {
            self.rows
                .push((row[..filled].iter().map(|text| format!("| {text} ")).collect(), filled));
        }
    }

    fn reach_down(&mut self, cell: &Cell, column: usize) {
        if cell.rows == 1 {
            return;
        }
        let covered = column..column + cell.columns;
        self.spanning.resize(self.spanning.len().max(covered.end), Cell::default());
        self.spanning[covered].fill(Cell { rows: cell.rows - 1, ..Cell::default() });
        if cell.text.len() <= MAX_REPEATED_BYTES {
            self.spanning[column].text.clone_from(&cell.text);
        }
    }

    /// Markdown needs a header, so the first row is that.
    fn markdown(self) -> String {
        let mut markdown = String::new();
        for (index, (row, filled)) in self.rows.into_iter().enumerate() {
            let missing = self.width.saturating_sub(filled);
            markdown += &row;
            markdown += &"|  ".repeat(if index == 0 { missing } else { missing.min(MAX_SPAN) });
            markdown += "|\n";
            if index == 0 {
                markdown += &"| --- ".repeat(self.width);
                markdown += "|\n";
            }
        }
        markdown
    }
}
