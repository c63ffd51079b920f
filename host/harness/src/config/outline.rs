//! Where each value of a YAML text lies, which serde does not keep.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, Span, StructureStyle};

/// How deeply values may be nested.
pub(super) const MAX_DEPTH: usize = 32;

/// One move on the way from the top of the config to a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Into a mapping.
    Key(String),
    /// Into a list.
    Index(usize),
}

impl Step {
    pub(super) fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Something wrong with a value that parsed.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    /// The way to the value.
    pub path: Vec<Step>,
    /// Cause and cure.
    pub message: String,
}

/// A value and its place in the text.
#[derive(Debug)]
pub(super) struct Node {
    pub shape: Shape,
    /// Whether it is written in brackets.
    pub flow: bool,
    /// The line of its key, or its own if it has none. From 1.
    pub line: usize,
    /// Its bytes; empty if it is left out.
    pub span: Range<usize>,
    /// The name and bytes of its key, in a mapping.
    pub key: Option<(String, Range<usize>)>,
    pub children: Vec<Node>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar(String),
    Alias,
    List,
    Mapping,
}

impl Node {
    /// `None` if `text` is empty, no YAML, or nested too deeply.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut open: Vec<Self> = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.ok().filter(|_| open.len() <= MAX_DEPTH)?;
            let finished = match event {
                Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                    let list = matches!(event, Event::SequenceStart { .. });
                    let node = Self::new(if list { Shape::List } else { Shape::Mapping }, span)?;
                    open.push(Self { flow: style == StructureStyle::Flow, ..node });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => open.pop()?.close(span)?,
                Event::Scalar { value, style, .. } => {
                    let mut node = Self::new(Shape::Scalar(value.into_owned()), span)?;
                    if style.is_omitted() {
                        node.span = 0..0;
                    }
                    node
                }
                Event::Alias { .. } => Self::new(Shape::Alias, span)?,
                _ => continue,
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(finished),
                None => return Some(finished),
            }
        }
        None
    }

    fn new(shape: Shape, span: Span) -> Option<Self> {
        let (line, span) = (span.start.line(), span.byte_range()?);
        Some(Self { shape, flow: false, line, span, key: None, children: Vec::new() })
    }

    /// Ends a collection, and joins a mapping's keys to their values.
    fn close(mut self, end: Span) -> Option<Self> {
        if self.shape == Shape::Mapping {
            let mut nodes = std::mem::take(&mut self.children).into_iter();
            while let (Some(key), Some(value)) = (nodes.next(), nodes.next()) {
                let name = if let Shape::Scalar(name) = key.shape { name } else { String::new() };
                self.children.push(Self { line: key.line, key: Some((name, key.span)), ..value });
            }
        }
        // A block has no closing mark, and its end event lies past the comments that follow it.
        self.span.end = if self.flow {
            end.byte_range()?.start + 1
        } else {
            self.children.iter().map(|child| child.extent().end).max()?
        };
        Some(self)
    }

    /// The bytes of its key and value together.
    pub(super) fn extent(&self) -> Range<usize> {
        match &self.key {
            Some((_, key)) => key.start..key.end.max(self.span.end),
            None => self.span.clone(),
        }
    }

    pub(super) fn child(&self, step: &Step) -> Option<&Self> {
        match step {
            Step::Index(index) => self.children.get(*index),
            Step::Key(wanted) => self
                .children
                .iter()
                .find(|child| child.key.as_ref().is_some_and(|(name, _)| name == wanted)),
        }
    }

    pub(super) fn find(&self, path: &[Step]) -> Option<&Self> {
        path.iter().try_fold(self, Self::child)
    }

    /// The way to the first and outermost value that is `wanted`.
    pub(super) fn path_to(&self, wanted: &dyn Fn(&Self) -> bool) -> Option<Vec<Step>> {
        if wanted(self) {
            return Some(Vec::new());
        }
        self.children.iter().enumerate().find_map(|(index, child)| {
            let mut path = child.path_to(wanted)?;
            path.insert(0, child.key.as_ref().map_or(index.into(), |(key, _)| key.as_str().into()));
            Some(path)
        })
    }

    /// The line of the value at `path`, or of the alias or section that stands for it.
    pub(super) fn line_of(&self, path: &[Step]) -> usize {
        let child = path.split_first().and_then(|(step, rest)| Some((self.child(step)?, rest)));
        child.map_or(self.line, |(child, rest)| child.line_of(rest))
    }
}

/// The line of the first YAML tag.
pub(super) fn first_tag(text: &str) -> Option<usize> {
    let events = text.contains('!').then(|| Parser::new_from_str(text))?;
    events.map_while(Result::ok).find_map(|(_, span)| Some(span.tag_start?.line()))
}
