//! Parses HTML as a browser does, within limits on the depth and the size of the tree.

use std::cell::Cell;
use std::collections::BTreeSet;

use html5ever::tendril::StrTendril;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts,
};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeBuilderOpts};
use html5ever::{TokenizerResult, local_name};
use markup5ever_rcdom::{Handle, RcDom};

/// So many fit in the 128 MiB that a call has by default.
pub(super) const MAX_ELEMENTS: usize = 250_000;

/// Deeper tags are ignored and their text is kept. Parsing takes time by the square of the depth,
/// and what follows it is recursive.
const MAX_DEPTH: usize = 400;
/// The tags that pages leave open by the thousand are ignored sooner, to leave room for the others.
const MAX_WRAPPER_DEPTH: usize = 200;
const WRAPPERS: [&str; 8] = ["b", "center", "div", "font", "i", "section", "span", "u"];

/// Elements that hold no elements. Ignoring a `<script>` would turn its code into text.
const LEAVES: [&str; 9] =
    ["br", "iframe", "img", "noembed", "noframes", "script", "style", "textarea", "title"];

/// The attributes that are read later. The others would only take memory.
const ATTRIBUTES: &str = "alt alttext aria-controls aria-expanded aria-hidden aria-label charset \
    checked class colspan content data-lang data-language data-nosnippet data-src encoding hidden \
    href http-equiv id open role rowspan src start style type";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Html,
    /// Any element may be closed as in `<script/>`.
    Xhtml,
}

pub(super) struct Parsed {
    pub document: Handle,
    /// False if the page has more than [`MAX_ELEMENTS`].
    pub complete: bool,
}

pub(super) fn parse(html: &str, syntax: Syntax) -> Parsed {
    let (tokenizer, input) = start(html, syntax);
    while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
    tokenizer.end();
    let Limited { builder, elements, .. } = tokenizer.sink;
    Parsed { document: builder.sink.document, complete: elements.get() <= MAX_ELEMENTS }
}

/// The character sets that `<meta>` elements name. It parses only as far as it is read.
pub(crate) fn meta_charsets(html: &str) -> impl Iterator<Item = StrTendril> + use<> {
    let (tokenizer, input) = start(html, Syntax::Xhtml);
    std::iter::from_fn(move || {
        loop {
            match tokenizer.feed(&input) {
                TokenizerResult::EncodingIndicator(label) => return Some(label),
                TokenizerResult::Script(_) => {}
                TokenizerResult::Done => return None,
            }
        }
    })
}

fn start(html: &str, syntax: Syntax) -> (Tokenizer<Limited>, BufferQueue) {
    let builder = TreeBuilder::new(RcDom::default(), TreeBuilderOpts::default());
    let input = BufferQueue::default();
    input.push_back(html.into());
    let attributes = ATTRIBUTES.split(' ').collect();
    let sink = Limited { builder, syntax, attributes, elements: Cell::new(0) };
    (Tokenizer::new(sink, TokenizerOpts::default()), input)
}

/// Stands between the tokenizer and the tree builder.
struct Limited {
    builder: TreeBuilder<Handle, RcDom>,
    syntax: Syntax,
    attributes: BTreeSet<&'static str>,
    elements: Cell<usize>,
}

impl Limited {
    fn start_tag(&self, mut tag: Tag, line: u64) -> TokenSinkResult<Handle> {
        let name = &*tag.name;
        let limit = match name {
            _ if WRAPPERS.contains(&name) => MAX_WRAPPER_DEPTH,
            // Inside SVG and MathML even these can nest.
            _ if LEAVES.contains(&name) => MAX_DEPTH + 10,
            _ => MAX_DEPTH,
        };
        if self.depth() > limit {
            return self.builder.process_token(Token::CharacterTokens(" ".into()), line);
        }
        self.elements.update(|count| count + 1);
        if self.elements.get() > MAX_ELEMENTS {
            return TokenSinkResult::Continue;
        }
        tag.attrs.retain(|attribute| self.attributes.contains(&*attribute.name.local));
        tag.attrs.shrink_to_fit();
        // An end tag for `br` would make a second one, and `meta` has a result to pass on.
        if self.syntax == Syntax::Html || !tag.self_closing || matches!(name, "br" | "meta") {
            return self.builder.process_token(Token::TagToken(tag), line);
        }
        tag.self_closing = false;
        let end = Tag { kind: TagKind::EndTag, attrs: Vec::new(), ..tag.clone() };
        let _how_to_read_its_content = self.builder.process_token(Token::TagToken(tag), line);
        self.builder.process_token(Token::TagToken(end), line)
    }

    /// How many nodes the builder holds open, which is at least the depth of the current one.
    fn depth(&self) -> usize {
        let counter = Counter::default();
        self.builder.trace_handles(&counter);
        counter.0.get()
    }
}

impl TokenSink for Limited {
    type Handle = Handle;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<Handle> {
        // The tree would keep each error, and old pages have several a line.
        self.builder.sink.errors.borrow_mut().clear();
        // Both hold a fallback, but the builder would leave that of a `noscript` unparsed or, with
        // scripting off, move it out of the element.
        if let Token::TagToken(Tag { name: name @ local_name!("noscript"), .. }) = &mut token {
            *name = local_name!("object");
        }
        match token {
            Token::EOFToken => self.builder.process_token(token, line),
            Token::CommentToken(_) => TokenSinkResult::Continue,
            _ if self.elements.get() > MAX_ELEMENTS => TokenSinkResult::Continue,
            Token::TagToken(tag) if tag.kind == TagKind::StartTag => self.start_tag(tag, line),
            _ => self.builder.process_token(token, line),
        }
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

#[derive(Default)]
struct Counter(Cell<usize>);

impl Tracer for Counter {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
    }
}
