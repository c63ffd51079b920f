//! Turns Markdown into styled lines. Text is made inert after parsing, which decodes entities.

use std::mem::take;

use console::{Style, measure_text_width, pad_str, style};
use paddock_harness::text::{inert, inert_line};
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use super::page::{Line, Page};

/// How many levels of lists and quotes get a margin.
const MAX_MARGINS: usize = 8;

#[derive(Default)]
struct Renderer {
    page: Page,
    text: String,
    styles: Vec<Style>,
    /// For each open item or quote, the margin of its first line until that is used, and of the rest.
    margins: Vec<(Option<String>, String)>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The address of each open link, and where its label starts in `text`.
    links: Vec<(String, usize)>,
    table: Option<(Vec<Alignment>, Vec<Vec<String>>)>,
    in_code: bool,
}

/// Renders `source` for a terminal of `width` columns.
pub(super) fn render(source: &str, width: usize) -> Page {
    let mut renderer = Renderer { page: Page { width, ..Page::default() }, ..Renderer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let (mut depth, mut read) = (0, 0);
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        if depth == 0 {
            renderer.skipped(source.get(read..range.start).unwrap_or_default());
            read = range.end;
        }
        depth += usize::from(matches!(event, Event::Start(_)));
        depth -= usize::from(matches!(event, Event::End(_)));
        renderer.event(event);
    }
    renderer.skipped(source.get(read..).unwrap_or_default());
    renderer.page
}

impl Renderer {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            Event::Code(code) if !console::colors_enabled() => self.write(&format!("`{code}`")),
            Event::Code(code) => {
                self.restyle(Style::cyan);
                self.write(&code);
                self.styles.pop();
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.begin_block();
                self.text = style("─".repeat(20)).dim().to_string();
                self.end_line();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.begin_block(),
            Tag::Heading { level, .. } => {
                self.begin_block();
                self.text = format!("{} ", style("#".repeat(level as usize)).dim());
                self.restyle(Style::bold);
            }
            Tag::BlockQuote(_) => {
                self.begin_block();
                let bar = format!("{} ", style('│').dim());
                self.margins.push((Some(bar.clone()), bar));
            }
            Tag::CodeBlock(_) => {
                self.begin_block();
                self.in_code = true;
                self.margins.push((None, "  ".to_owned()));
                self.restyle(Style::cyan);
            }
            Tag::List(first) => {
                if self.lists.is_empty() {
                    self.begin_block()
                } else {
                    self.flush()
                }
                self.lists.push(first);
            }
            Tag::Item => {
                self.page.settled = self.page.lines.len();
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                let marker = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                let indent = " ".repeat(marker.chars().count());
                self.margins.push((Some(marker), indent));
            }
            Tag::Table(alignments) => {
                self.begin_block();
                self.table = Some((alignments, Vec::new()));
            }
            Tag::TableHead | Tag::TableRow => {
                self.table.iter_mut().for_each(|(_, rows)| rows.push(Vec::new()));
                self.restyle(if tag == Tag::TableHead { Style::bold } else { |style| style });
            }
            Tag::Emphasis => self.restyle(Style::italic),
            Tag::Strong => self.restyle(Style::bold),
            Tag::Strikethrough => self.restyle(Style::strikethrough),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((inert_line(&dest_url).into_owned(), self.text.len()));
                self.restyle(Style::underlined);
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.flush(),
            TagEnd::Heading(_) => {
                self.flush();
                self.styles.pop();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                if !self.text.is_empty() || self.is_at_marker() {
                    self.end_line();
                }
                self.margins.pop();
            }
            TagEnd::CodeBlock => {
                self.flush();
                self.margins.pop();
                self.styles.pop();
                (self.in_code, self.page.settled) = (false, self.page.lines.len());
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|(_, rows)| rows.last_mut());
                row.into_iter().for_each(|row| row.push(take(&mut self.text)));
            }
            TagEnd::Table => self.end_table(),
            // The address is always shown, so that a label cannot pose as another.
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let Some((url, start)) = self.links.pop() else { return };
                if console::strip_ansi_codes(self.text.get(start..).unwrap_or_default()) != url {
                    self.text += &format!(" {}", style(format!("({url})")).dim());
                }
            }
            _ => drop(self.styles.pop()),
        }
    }

    fn end_table(&mut self) {
        let Some((alignments, rows)) = self.table.take() else { return };
        let column = |at: usize| rows.iter().filter_map(move |row| row.get(at));
        let widest = |at| column(at).map(|cell| measure_text_width(cell)).max().unwrap_or(0);
        let widths: Vec<_> = (0..alignments.len()).map(widest).collect();
        let margins = self.margins.iter().take(MAX_MARGINS);
        let margin: usize = margins.map(|(_, indent)| measure_text_width(indent)).sum();
        if margin + widths.iter().map(|width| width + 3).sum::<usize>() > self.page.width {
            return self.list_rows(&rows);
        }
        for (number, row) in rows.iter().enumerate() {
            let cells = row.iter().zip(&widths).zip(&alignments).map(|((cell, width), side)| {
                let side = match side {
                    Alignment::Right => console::Alignment::Right,
                    Alignment::Center => console::Alignment::Center,
                    Alignment::Left | Alignment::None => console::Alignment::Left,
                };
                pad_str(cell, *width, side, None)
            });
            self.text = cells.collect::<Vec<_>>().join(&format!(" {} ", style('│').dim()));
            self.end_line();
            if number == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                self.text = style(rules.join("─┼─")).dim().to_string();
                self.end_line();
            }
        }
    }

    /// Shows each row of a table that is too wide as `Header: value` lines.
    fn list_rows(&mut self, rows: &[Vec<String>]) {
        let Some((headers, body)) = rows.split_first() else { return };
        if body.is_empty() {
            self.text = headers.join(", ");
            self.end_line();
        }
        for (number, row) in body.iter().enumerate() {
            if number > 0 {
                self.end_line();
            }
            for (header, cell) in headers.iter().zip(row) {
                self.text =
                    if header.is_empty() { cell.clone() } else { format!("{header}: {cell}") };
                self.flush();
            }
        }
    }

    /// Shows what the parser leaves out between blocks: definitions such as `[1]: notes/a.md`.
    fn skipped(&mut self, source: &str) {
        if !source.trim().is_empty() {
            self.begin_block();
            self.write(source.trim());
            self.flush();
        }
    }

    fn restyle(&mut self, change: fn(Style) -> Style) {
        self.styles.push(change(self.styles.last().cloned().unwrap_or_default()));
    }

    fn write(&mut self, text: &str) {
        for (number, piece) in inert(text).split('\n').enumerate() {
            if number > 0 {
                self.end_line();
            }
            match self.styles.last().filter(|_| !piece.is_empty()) {
                Some(style) => self.text += &style.apply_to(piece).to_string(),
                None => self.text += piece,
            }
        }
    }

    /// Settles all that came before, and leaves a blank line unless an item or quote starts here.
    fn begin_block(&mut self) {
        self.flush();
        self.page.settled = self.page.lines.len();
        if !self.page.lines.is_empty() && !self.is_at_marker() {
            self.end_line();
        }
    }

    fn is_at_marker(&self) -> bool {
        self.margins.last().is_some_and(|(first, _)| first.is_some())
    }

    fn flush(&mut self) {
        if !self.text.is_empty() {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let (mut first, mut others) = (String::new(), String::new());
        for (marker, indent) in self.margins.iter_mut().take(MAX_MARGINS) {
            first += marker.as_ref().unwrap_or(indent);
            others += indent;
        }
        self.margins.iter_mut().for_each(|(marker, _)| *marker = None);
        let margins = (first, (!self.in_code).then_some(others));
        self.page.lines.push(Line { margins, text: take(&mut self.text) });
    }
}
