//! PDF, page by page.

mod glyphs;
mod layout;

use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::{InterpreterCache, RenderContent};

use self::glyphs::Drawing;
use crate::markdown::{Markdown, plain};
use crate::problem::Problem;

/// How far from its end a whole file has its end marker, allowing for what servers append.
const TRAILER_BYTES: usize = 64 << 10;

pub(crate) fn text(file: Vec<u8>) -> Result<String, Problem> {
    let is_whole = file.windows(5).rev().take(TRAILER_BYTES).any(|it| it == b"%%EOF");
    let pdf = Pdf::new(file).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Problem::Encrypted,
        LoadPdfError::Invalid => Problem::damaged("its pages cannot be found"),
    })?;
    let cache = InterpreterCache::new();
    let pages: Vec<_> = pdf.pages().iter().map(|page| read(page, &cache)).collect();

    let missing: Vec<usize> = (1..=pages.len()).filter(|page| pages[page - 1].is_err()).collect();
    if missing.len() == pages.len() {
        let telling =
            pages.into_iter().filter_map(Result::err).find(|it| !matches!(it, Problem::Blank));
        let problem = telling.unwrap_or(Problem::Blank);
        return Err(if is_whole { problem } else { Problem::damaged("its end is missing") });
    }
    let mut markdown = Markdown::default();
    if !is_whole {
        markdown.block("[The file is cut short, so text may be missing.]");
    }
    if !missing.is_empty() {
        markdown.block(&format!("[Pages with no text: {} of {}.]", ranges(&missing), pages.len()));
    }
    for (number, page) in (1..).zip(pages) {
        markdown.block(&format!("## Page {number}"));
        markdown.block(match &page {
            Ok(text) => text,
            Err(Problem::Scanned) => "[No text: this page is a scan or a picture, and needs OCR.]",
            Err(Problem::UnknownLetters) => "[No text: this page's fonts need OCR to be read.]",
            Err(_) => "[No text.]",
        });
    }
    Ok(markdown.finish())
}

/// The text of one page, or what would be wrong with a file of such pages.
fn read<'a>(page: &'a Page<'a>, cache: &InterpreterCache<'a>) -> Result<String, Problem> {
    let Drawing { mut glyphs, has_picture, .. } = Drawing::of(page, RenderContent::PAGE, cache);
    layout::fill_in(&mut glyphs, &Drawing::of(page, RenderContent::ANNOTATIONS, cache).glyphs);
    let text = layout::text(&glyphs);
    let letters = text.chars().filter(|it| !it.is_whitespace());
    match (letters.count(), text.matches(char::REPLACEMENT_CHARACTER).count()) {
        (0, _) if has_picture => Err(Problem::Scanned),
        (0, _) => Err(Problem::Blank),
        (letters, unknown) if unknown * 10 > letters * 9 => Err(Problem::UnknownLetters),
        _ => Ok(plain(&text)),
    }
}

/// Rising numbers in short, such as `2, 5-7`.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}
