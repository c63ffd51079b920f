//! What can be wrong with a workflow or a plan.

use paddock_policy::nearest;

use crate::gate::Offer;

/// Something wrong with a workflow or a plan that parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flaw {
    /// The keys and list positions that lead to it, with `/` between them.
    pub at: String,
    /// Cause and cure.
    pub message: String,
}

impl Flaw {
    pub(super) fn new(at: impl Into<String>, message: impl Into<String>) -> Self {
        Self { at: at.into(), message: message.into() }
    }

    /// The same flaw, seen from further out.
    pub(super) fn under(self, outer: &str) -> Self {
        Self { at: format!("{outer}/{}", self.at), ..self }
    }
}

/// The tool called `name`, or else the words that say there is none.
pub(super) fn find_tool<'a>(name: &str, tools: &[Offer<'a>]) -> Result<Offer<'a>, String> {
    let name_of = |offer: &Offer<'a>| offer.signature.spec().name.as_str();
    let found = tools.iter().find(|offer| name_of(offer) == name);
    found.copied().ok_or_else(|| unknown("tool", name, tools.iter().map(name_of)))
}

/// Says that no `noun` is called `name`, and which one may be meant.
pub(super) fn unknown<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = nearest(name, known).first().map(|best| format!("; did you mean `{best}`?"));
    format!("there is no {noun} `{name:.64}`{}", hint.unwrap_or_default())
}
