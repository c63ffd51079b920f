//! From glyphs to words and lines. Lines stay in the order in which they were drawn, which nearly
//! every program makes the order of reading, also across columns.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::glyphs::Glyph;
use crate::markdown::is_exponent;

// Distances, in ems.
/// A gap that parts two words.
const SPACE: f64 = 0.15;
/// A gap that parts two columns of a table.
const TAB: f64 = 1.5;
/// How far a superscript or an accent may be from its line.
const SAME_LINE: f64 = 0.6;
/// How far a superscript is raised at least.
const RAISED: f64 = 0.2;
/// A step between lines that parts two paragraphs.
const PARAGRAPH: f64 = 1.7;
/// How near a second copy of a glyph is drawn to make it look bold.
const OVERPRINT: f64 = 0.08;
/// How many glyphs back the first copy is looked for.
const OVERPRINT_GLYPHS: usize = 256;

pub(super) fn text(glyphs: &[Glyph]) -> String {
    let mut text = String::new();
    let mut above: Option<&Glyph> = None;
    for glyphs in glyphs.chunk_by(Glyph::is_level_with) {
        let line = line(glyphs);
        if line.trim().is_empty() {
            continue;
        }
        if let Some(above) = above.replace(&glyphs[0]) {
            text += if above.distance_to_line_of(&glyphs[0]) < PARAGRAPH { "\n" } else { "\n\n" };
        }
        text += line.trim();
    }
    text
}

/// Puts each value of a form, which is drawn after its page, behind the label that it most likely
/// has: the nearest text to its left, or else the nearest line above it.
pub(super) fn fill_in(page: &mut Vec<Glyph>, values: &[Glyph]) {
    for value in values.chunk_by(Glyph::is_level_with) {
        let first = &value[0];
        let offset = |glyph: &Glyph| first.origin - glyph.origin;
        let nearest = |fits: &dyn Fn(&Glyph) -> bool| {
            let distance = |index: &usize| offset(&page[*index]).length_squared();
            let fitting = (0..page.len()).filter(|&index| fits(&page[index]));
            fitting.min_by(|a, b| distance(a).total_cmp(&distance(b)))
        };
        let left = nearest(&|it| it.is_level_with(first) && first.direction.dot(offset(it)) > 0.0);
        let above = || {
            let label = nearest(&|it| first.direction.cross(offset(it)) < 0.0)?;
            Some(label + page[label..].chunk_by(Glyph::is_level_with).next()?.len())
        };
        let place = left.map(|label| label + 1).or_else(above).unwrap_or(page.len());
        page.splice(place..place, value.iter().cloned());
    }
}

impl Glyph {
    fn is_level_with(&self, other: &Self) -> bool {
        self.distance_to_line_of(other) < SAME_LINE
    }

    fn is_raised_after(&self, before: &Self) -> bool {
        self.size < before.size
            && self.direction.cross(self.origin - before.origin) > RAISED * before.size
    }

    /// In ems of the larger font. Lines that run different ways are infinitely far apart.
    fn distance_to_line_of(&self, other: &Self) -> f64 {
        if self.direction.dot(other.direction) < 0.9 {
            return f64::INFINITY;
        }
        self.direction.cross(other.origin - self.origin).abs() / self.size.max(other.size)
    }

    fn overprints(&self, other: &Self) -> bool {
        let reach = (OVERPRINT * self.size).min(self.width / 2.0);
        self.origin.distance_squared(other.origin) < reach * reach && self.text == other.text
    }
}

/// A glyph's text, and the stretch of its line that it covers.
struct Piece<'a> {
    text: &'a str,
    start: f64,
    end: f64,
    size: f64,
}

fn line(glyphs: &[Glyph]) -> String {
    let mut pieces = pieces(glyphs);
    let count = |classes: &[BidiClass]| {
        let letters = pieces.iter().flat_map(|piece| piece.text.chars());
        letters.filter(|&letter| classes.contains(&bidi_class(letter))).count()
    };
    let texts = match count(&[BidiClass::R, BidiClass::AL]) {
        0 => spaced(&pieces),
        leftward => {
            let base = if leftward >= count(&[BidiClass::L]) { Level::rtl() } else { Level::ltr() };
            pieces.sort_by(|a, b| (a.start + a.end).total_cmp(&(b.start + b.end)));
            in_reading_order(&spaced(&pieces), base)
        }
    };
    let mut line = String::new();
    for letter in texts.into_iter().flat_map(str::chars) {
        match letter {
            // Ligatures, Arabic letters in one of their shapes, and radicals that stand in for Han.
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}' => {
                line.extend(letter.nfkc());
            }
            '\u{a0}' | '\r' | '\n' => line.push(' '),
            _ if letter.is_control() && letter != '\t' => {}
            _ => line.push(letter),
        }
    }
    line
}

fn pieces(glyphs: &[Glyph]) -> Vec<Piece<'_>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut reach = f64::NEG_INFINITY;
    for (index, glyph) in glyphs.iter().enumerate() {
        let start = glyphs[0].direction.dot(glyph.origin - glyphs[0].origin);
        let end = start + glyph.width;
        let mut earlier = glyphs[..index].iter().rev().take(OVERPRINT_GLYPHS);
        if start.midpoint(end) < reach && earlier.any(|it| glyph.overprints(it)) {
            continue;
        }
        reach = reach.max(end);
        let is_raised = glyphs[..index].last().is_some_and(|before| glyph.is_raised_after(before));
        if is_raised && is_exponent(&glyph.text) {
            pieces.push(Piece { text: "^", start, end: start, size: glyph.size });
        }
        match pieces.last_mut() {
            Some(last) if glyph.text.is_empty() => {
                (last.start, last.end) = (last.start.min(start), last.end.max(end));
            }
            _ => pieces.push(Piece { text: &glyph.text, start, end, size: glyph.size }),
        }
    }
    pieces
}

/// The texts of `pieces`, with white space where the page leaves a gap and draws none.
fn spaced<'a>(pieces: &[Piece<'a>]) -> Vec<&'a str> {
    let mut texts: Vec<&str> = Vec::new();
    let mut reach: Option<f64> = None;
    for Piece { text, start, end, size } in pieces {
        let gap = reach.map_or(0.0, |reach| (start - reach) / size);
        // An accent steps back a little, and a cell that is drawn out of turn a long way.
        let jumps = gap.abs() > TAB;
        let has_space = text.starts_with(' ') || texts.last().is_some_and(|it| it.ends_with(' '));
        if jumps {
            texts.push("\t");
        } else if gap > SPACE && end > start && !has_space {
            texts.push(" ");
        }
        texts.push(text);
        reach = Some(reach.filter(|_| !jumps).map_or(*end, |reach| reach.max(*end)));
    }
    texts
}

/// Reorders a line of Arabic or Hebrew that is given from left to right. For ordinary lines, the
/// reordering that displays text is its own inverse.
fn in_reading_order<'a>(texts: &[&'a str], base: Level) -> Vec<&'a str> {
    let initials: String = texts.iter().map(|text| text.chars().next().unwrap_or(' ')).collect();
    let bidi = ParagraphBidiInfo::new(&initials, Some(base));
    let levels = bidi.reordered_levels_per_char(0..initials.len());
    ParagraphBidiInfo::reorder_visual(&levels).into_iter().map(|index| texts[index]).collect()
}
