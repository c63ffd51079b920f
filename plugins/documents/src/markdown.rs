//! Writing the result.

/// The longest text. It leaves a plugin with the default memory room for the file as well.
const MAX_TEXT_MB: usize = 32;
const MAX_TEXT: usize = MAX_TEXT_MB << 20;

/// Markdown that stops growing at the limit.
#[derive(Default)]
pub(crate) struct Markdown(String);

impl Markdown {
    pub(crate) fn is_full(&self) -> bool {
        self.0.len() > MAX_TEXT
    }

    /// Adds a paragraph, a heading or the like, after a blank line.
    pub(crate) fn block(&mut self, text: &str) {
        if !self.0.is_empty() {
            self.line("");
        }
        self.line(text);
    }

    /// Adds a line to the last block.
    pub(crate) fn line(&mut self, text: &str) {
        if !self.is_full() {
            self.0.push_str(text);
            self.0.push('\n');
        }
    }

    /// Adds a table of `width` columns, headed by its first row. Short rows get empty cells.
    pub(crate) fn table(&mut self, width: usize, mut rows: impl Iterator<Item = Vec<String>>) {
        let Some(head) = rows.next() else { return };
        self.block(&row(&head, width));
        self.line(&format!("|{}", " --- |".repeat(width)));
        while let Some(cells) = rows.next().filter(|_| !self.is_full()) {
            self.line(&row(&cells, width));
        }
    }

    pub(crate) fn finish(mut self) -> String {
        if self.is_full() {
            self.0.truncate(self.0.floor_char_boundary(MAX_TEXT));
            self.0 += &format!("\n\n[The text is cut at {MAX_TEXT_MB} MiB; split the file.]\n");
        }
        self.0
    }
}

fn row(cells: &[String], width: usize) -> String {
    let mut row = String::from("|");
    for column in 0..width {
        row.push(' ');
        let lines = cells.get(column).into_iter().flat_map(|cell| cell.split(['\r', '\n']));
        for (index, line) in lines.map(str::trim).filter(|line| !line.is_empty()).enumerate() {
            row += if index > 0 { "<br>" } else { "" };
            row += &line.replace('|', "\\|");
        }
        row += " |";
    }
    row
}

/// Escapes the lines of `text` that would make a heading, or swallow the headings that follow.
pub(crate) fn plain(text: &str) -> String {
    let escape = |line: &str| {
        let start = line.trim();
        let is_heading = start.starts_with('#') && start.trim_start_matches('#').starts_with(' ');
        let underlines = ['-', '='].iter().any(|&mark| start.trim_matches(mark).is_empty());
        let opens = ["```", "~~~", "<!--"].iter().any(|mark| start.starts_with(mark));
        if !start.is_empty() && (is_heading || underlines || opens) {
            format!("\\{start}")
        } else {
            line.to_owned()
        }
    };
    text.lines().map(escape).collect::<Vec<_>>().join("\n")
}

/// Whether raised text needs a `^` before it, without which 10^6 would read as 106.
pub(crate) fn is_exponent(raised: &str) -> bool {
    raised.starts_with(|it: char| it.is_ascii_digit() || matches!(it, '-' | '\u{2212}'))
}

/// `text` on one line, for a heading.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
