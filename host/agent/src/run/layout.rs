//! Which parts of a run a request holds, and how far they are cut.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::knowledge::Passage;

/// Every choice that went into a request. The next request keeps them all and adds its own, which
/// is why it starts with the same bytes. Steps are counted from zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Layout {
    /// Whether there was room for the few-shot examples.
    pub examples: bool,
    /// Whether the tool that reads a cut result is offered.
    pub pager: bool,
    /// The tokens that the summary is cut to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary_cut: Option<usize>,
    /// How many rounds of earlier turns are left out, though no summary covers them.
    pub dropped_turns: usize,
    /// Whether a notice stands for the steps that are left out.
    pub notice: bool,
    /// The steps that are shown.
    pub steps: Range<usize>,
    /// The first step that was added after the last compaction.
    pub compacted_at: usize,
    /// For each step that is cut, the tokens that each of its results may have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cuts: BTreeMap<usize, usize>,
    /// The messages of retrieved passages, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub placements: Vec<Placement>,
}

/// Passages, and their place in the history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Placement {
    /// The step that they go before.
    pub before: usize,
    /// Which of the run's searches found them.
    pub search: usize,
    /// Their ranks in that search.
    pub ranks: Vec<usize>,
    /// Whether they come with the note on files that someone else has changed.
    pub conflicts: bool,
}

impl Placement {
    /// Its passages among what the run's `searches` found.
    pub(crate) fn passages<'a>(
        &self,
        searches: &'a [Vec<Passage>],
    ) -> impl Iterator<Item = &'a Passage> {
        self.ranks.iter().filter_map(move |rank| searches.get(self.search)?.get(*rank))
    }
}
