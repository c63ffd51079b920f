//! What the model is told about a review of its changes.

use paddock_policy::GuestPath;

use super::escape_tags;
use crate::prompts::say;
use crate::run::Resolution;

/// The most paths that are named.
const NAMED: usize = 30;

/// The reviewer's comment and what was left out. `None` if all of it landed.
pub(crate) fn remark(resolution: &Resolution) -> Option<String> {
    let Some(comment) = &resolution.comment else { return left_out(&resolution.left_out) };
    let sent_back = say!("review/sent-back", comment = escape_tags(comment));
    Some(match names(&resolution.left_out) {
        Some(paths) => format!("{sent_back}\n{}", say!("review/set-aside", paths = paths)),
        None => sent_back,
    })
}

/// That the changes to `paths` were not taken, unless there are none.
pub(super) fn left_out(paths: &[GuestPath]) -> Option<String> {
    Some(say!("review/left-out", paths = names(paths)?))
}

/// The first of `paths`, unless there are none.
pub(super) fn names<'a>(paths: impl IntoIterator<Item = &'a GuestPath>) -> Option<String> {
    let mut paths = paths.into_iter().map(GuestPath::as_str);
    let mut names: Vec<_> = paths.by_ref().take(NAMED).collect();
    names.extend(paths.next().map(|_| "…"));
    (!names.is_empty()).then(|| escape_tags(&names.join(", ")))
}
