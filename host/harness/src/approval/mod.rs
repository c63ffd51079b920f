//! Asks as people see them, and who answers them.

mod answer;
mod answerable;
mod approvers;
mod command;
mod diffs;
mod selection;
mod view;

pub use self::answer::{Answer, Approver, this_user};
pub(crate) use self::answerable::check_answerable;
pub use self::approvers::Approvers;
pub(crate) use self::diffs::Diffs;
pub(crate) use self::selection::{ends, select};
pub use self::view::{ApprovalView, Contents, RequestView, Style};
