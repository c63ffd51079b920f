//! A model's Markdown at a terminal, as it streams in.

mod page;
mod render;

use std::io::{self, IsTerminal};

use self::render::render;
use crate::{footer, output};

/// A text is rendered again once it has grown by this fraction, which keeps the work linear.
const GROWTH_DIVISOR: usize = 128;

/// Whether stdout is a terminal that Markdown can be rendered on.
pub(crate) fn is_rendered() -> bool {
    io::stdout().is_terminal() && footer::is_available()
}

/// Prints a whole text.
pub(crate) fn print(source: &str) {
    Stream { source: source.to_owned(), ..Stream::default() }.finish();
}

/// One reply. Lines that can no longer change go to stdout, and the rest stay in the footer.
#[derive(Default)]
pub(crate) struct Stream {
    source: String,
    /// The length of `source` when it was last rendered.
    rendered: usize,
    /// How many rendered lines have been printed.
    printed: usize,
}

impl Stream {
    /// Shows the next piece of the reply.
    pub(crate) fn push(&mut self, piece: &str) {
        if let Some((settled, open)) = self.advance(piece, footer::width()) {
            footer::set_reply(open);
            print_rows(&settled);
        }
    }

    /// Prints what is left.
    pub(crate) fn finish(self) {
        footer::set_reply(Vec::new());
        print_rows(&self.rest(footer::width()));
    }

    /// The rows that `piece` settles and those that are still open, if it is time to render.
    fn advance(&mut self, piece: &str, width: usize) -> Option<(Vec<String>, Vec<String>)> {
        self.source += piece;
        if self.source.len() - self.rendered < self.rendered / GROWTH_DIVISOR {
            return None;
        }
        let mut settled = Vec::new();
        // Half a line may begin one kind of block and turn out to be another.
        if let Some(end) = self.source.rfind('\n').filter(|end| *end >= self.rendered) {
            let page = render(&self.source[..=end], width);
            settled = page.rows(self.printed..page.settled);
            self.printed = self.printed.max(page.settled);
        }
        self.rendered = self.source.len();
        Some((settled, self.rest(width)))
    }

    fn rest(&self, width: usize) -> Vec<String> {
        render(&self.source, width).rows(self.printed..usize::MAX)
    }
}

fn print_rows(rows: &[String]) {
    if !rows.is_empty() {
        output::print(&(rows.join("\n") + "\n"));
    }
}

#[cfg(test)]
mod tests {
    use console::strip_ansi_codes;

    use super::*;

    const ANSWER: &str = "# Plan\n\nUse **bold** and [the guide](https://example.com), in a line that wraps.\n\
        Two\n===\n\n1. one\n   - inner\n\n2. two\n\n   more\n\n> quoted\n> twice\n\n```rust\nlet a = *b;\n\n\
        // end\n```\n\n| Name | Size |\n|---|--:|\n| 订单 | 12 |\n\n- [x] done\n\n---\n[1]: notes/a.md\n\n<b>Bye</b>";

    fn streamed(source: &str, piece: usize) -> String {
        let (mut stream, characters) = (Stream::default(), source.chars().collect::<Vec<_>>());
        let pieces = characters.chunks(piece).map(String::from_iter);
        let mut rows: Vec<_> =
            pieces.filter_map(|piece| stream.advance(&piece, 40)).flat_map(|it| it.0).collect();
        rows.extend(stream.rest(40));
        strip_ansi_codes(&rows.join("\n")).into_owned()
    }

    #[test]
    fn an_answer_looks_the_same_however_it_is_cut() {
        let expected = "# Plan\n\n# Use bold and the guide\n(https://example.com), in a line that\nwraps.\nTwo\n\n\
            1. one\n   • inner\n2. two\n\n   more\n\n│ quoted\n│ twice\n\n  let a = *b;\n\n  // end\n\n\
            Name │ Size\n─────┼─────\n订单 │   12\n\n• [x] done\n\n────────────────────\n\n[1]: notes/a.md\n\n<b>Bye</b>";
        for piece in (1..40).chain([ANSWER.len()]) {
            assert_eq!(streamed(ANSWER, piece), expected, "in pieces of {piece}");
        }
    }

    #[test]
    fn no_escape_gets_through_raw_or_as_an_entity() {
        let source = "a\x1b[2J &#27;[2J &#x202e; [b](<&#27;[2J>) ![c](d)\n\n```\n\x1b[2J\n```\n\n\
            |\x1b[2J|\n|-|\n\n<p>\x1b[2J\n\n[e]: f '\x1b[2J'";
        let shown = render(source, 200).rows(0..usize::MAX).concat();
        assert!(!shown.contains("\x1b[2J") && !shown.contains('\u{202e}'), "{shown:?}");
        assert_eq!(shown.matches(r"\u{1b}[2J").count(), 7, "{shown:?}");
    }

    #[test]
    fn a_table_that_is_too_wide_is_listed_row_by_row() {
        let table = "| Name | Use |\n|-|-|\n| a | Reads a file and gives back all of its lines |\n| b | Writes |";
        let expected =
            "Name: a\nUse: Reads a file and gives back all of\nits lines\n\nName: b\nUse: Writes";
        assert_eq!(streamed(table, 5), expected);
    }

    #[test]
    fn text_without_spaces_keeps_its_margin() {
        let expected = format!("• {}\n  订订", "订".repeat(18));
        assert_eq!(streamed(&format!("- {}", "订".repeat(20)), 5), expected);
    }

    #[test]
    fn deep_nesting_keeps_a_short_margin() {
        let rows = render(&format!("{} deep", ">".repeat(20_000)), 80).rows(0..usize::MAX);
        assert_eq!(strip_ansi_codes(&rows.concat()), "│ ".repeat(8) + "deep");
    }
}
