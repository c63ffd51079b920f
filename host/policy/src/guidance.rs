//! `AGENTS.md` instructs later runs, so no rule or remembered answer lets it change unasked.

use std::fmt;
use std::panic::RefUnwindSafe;

use crate::part::ActionPart;
use crate::pattern::fold;
use crate::{Basis, Decision, GuestPath, Verdict};

/// The name of the files in which a repository keeps its guidance for agents.
pub const GUIDANCE_FILE: &str = "AGENTS.md";

/// Knows where the links called `AGENTS.md` lead. The host answers, since policy does no I/O.
pub trait GuidanceLinks: fmt::Debug + Send + Sync + RefUnwindSafe {
    /// The paths that such a link leads to, whether or not they exist.
    fn targets(&self) -> Vec<GuestPath>;
}

/// Whether some filesystem would take `name` for [`GUIDANCE_FILE`].
pub fn is_guidance_name(name: &str) -> bool {
    fold(name).eq_ignore_ascii_case(GUIDANCE_FILE)
}

/// The ask for a part that changes guidance. It has no scope, so it is put every time.
pub(crate) fn ask(links: Option<&dyn GuidanceLinks>, part: ActionPart<'_>) -> Option<Decision> {
    let ActionPart::Write(write) = part else { return None };
    let path = write.path;
    let is_linked = || {
        let mut targets = links.into_iter().flat_map(GuidanceLinks::targets);
        targets.any(|target| fold(target.as_str()) == fold(path.as_str()))
    };
    let why = if path.file_name().is_some_and(is_guidance_name) {
        format!("{path} instructs later runs")
    } else if is_linked() {
        format!("an {GUIDANCE_FILE} links to {path}")
    } else {
        return None;
    };
    let reason = format!("{why}, so a change to it always asks");
    Some(Decision::new(Verdict::Ask, Basis::Guidance, reason))
}
