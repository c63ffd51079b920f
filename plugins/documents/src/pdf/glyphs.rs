//! What a page draws, as far as its text is concerned.

use hayro_interpret::font::{self, GlyphRun, PositionedGlyph};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::{self, Dict};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, RenderContent, SoftMask, interpret_page,
};

/// The units of a glyph's own space in one em.
const EM: f64 = 1000.0;

/// A glyph on the page, in the page's units.
#[derive(Clone)]
pub(super) struct Glyph {
    /// Several letters for a ligature, and none for the later glyphs of one letter.
    pub(super) text: String,
    pub(super) origin: Point,
    /// The way that its line runs, with length 1.
    pub(super) direction: Vec2,
    /// How far it reaches in that direction.
    pub(super) width: f64,
    /// The size of its font.
    pub(super) size: f64,
}

#[derive(Default)]
pub(super) struct Drawing {
    /// In the order in which they were drawn.
    pub(super) glyphs: Vec<Glyph>,
    pub(super) has_picture: bool,
    /// For each open span of marked content, its `ActualText`: what its glyphs stand for together.
    /// The first glyph takes that, and leaves it empty.
    spans: Vec<Option<String>>,
}

impl Drawing {
    pub(super) fn of<'a>(
        page: &'a Page<'a>,
        part: RenderContent,
        cache: &InterpreterCache<'a>,
    ) -> Self {
        let area = page.media_box();
        let area = Rect::new(area.x0, area.y0, area.x1, area.y1);
        let settings = InterpreterSettings { render_content: part, ..Default::default() };
        let mut context = Context::new(Affine::IDENTITY, area, cache, page.xref(), settings);
        let mut drawing = Self::default();
        interpret_page(page, &mut context, &mut drawing);
        drawing
    }

    fn text_of(&mut self, glyph: &PositionedGlyph) -> String {
        match self.spans.iter_mut().flatten().next() {
            Some(actual) => std::mem::take(actual),
            None => match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.into(),
                Some(BfString::String(letters)) => letters,
                None => char::REPLACEMENT_CHARACTER.into(),
            },
        }
    }
}

impl<'a> Device<'a> for Drawing {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        // The stand-in for a font that is not embedded comes with each glyph stretched to its width.
        let scales = run.glyphs().iter().map(|glyph| glyph.transform().determinant());
        let is_stretched = scales.clone().zip(scales.skip(1)).any(|(a, b)| a != b);
        for glyph in run.glyphs() {
            let [a, b, c, d, x, y] = (props.transform * glyph.transform()).as_coeffs();
            let (right, up) = (Vec2::new(a, b), Vec2::new(c, d));
            let advance = match &**glyph {
                font::Glyph::Outline(glyph) => glyph.advance_width(),
                font::Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let (forward, advance) = match run.writing_mode() {
                WritingMode::Horizontal => (right, advance.map_or(EM / 2.0, f64::from)),
                WritingMode::Vertical => (-up, EM),
            };
            let scale = if is_stretched { up.length() } else { forward.length() };
            let (text, width) = (self.text_of(glyph), scale * advance);
            // A Type 3 font has a scale of its own, and may state any size.
            let size = (up.length() * EM).max(width);
            let (origin, direction) = (Point::new(x, y), forward.normalize());
            self.glyphs.push(Glyph { text, origin, direction, width, size });
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_picture = true;
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual = properties.and_then(|it| it.get::<object::String>("ActualText"));
        self.spans.push(actual.map(|it| decode(it.as_bytes())));
    }

    fn end_marked_content(&mut self) {
        self.spans.pop();
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}

/// A PDF text string is Unicode with a BOM, or else in a close relative of Windows-1252.
fn decode(string: &[u8]) -> String {
    encoding_rs::WINDOWS_1252.decode(string).0.into_owned()
}
