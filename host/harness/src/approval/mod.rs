//! Asks as people see them, and who answers them.

mod answer;
mod answerable;
mod approvers;
mod command;
mod diffs;
mod view;

pub use self::answer::{Answer, Approver, this_user};
pub(crate) use self::answerable::check_answerable;
pub use self::approvers::Approvers;
pub(crate) use self::diffs::Diffs;
pub use self::view::{ApprovalView, RequestView, Style};
