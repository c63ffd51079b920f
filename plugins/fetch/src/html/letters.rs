//! Measures the text in a part of a page.

use std::iter::Sum;

use markup5ever_rcdom::{Handle, NodeData};

use super::dom::{self, has, tag};

/// How many letters and digits a node holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Letters {
    all: usize,
    in_links: usize,
    in_headings: usize,
}

impl Letters {
    pub(super) fn of(node: &Handle) -> Self {
        Self::given_children(node, node.children.borrow().iter().map(Self::of).sum())
    }

    /// Those of `node`, if its children have `sum`.
    pub(super) fn given_children(node: &Handle, sum: Self) -> Self {
        if let NodeData::Text { contents } = &node.data {
            let all = contents.borrow().chars().filter(|it| it.is_alphanumeric()).count();
            return Self { all, ..Self::default() };
        }
        match tag(node) {
            "a" if has(node, "href") => Self { in_links: sum.all, ..sum },
            name if dom::is_heading(name) => Self { in_headings: sum.all, ..sum },
            _ => sum,
        }
    }

    pub(super) fn all(self) -> usize {
        self.all
    }

    pub(super) fn outside_headings(self) -> usize {
        self.all - self.in_headings
    }

    pub(super) fn outside_links(self) -> usize {
        self.all - self.in_links
    }

    pub(super) fn are_mostly_links(self) -> bool {
        self.in_links > self.outside_links() * 2
    }
}

impl Sum for Letters {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            all: sum.all + part.all,
            in_links: sum.in_links + part.in_links,
            in_headings: sum.in_headings + part.in_headings,
        })
    }
}
