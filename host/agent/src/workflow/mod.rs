//! Runs that follow a route: the fixed stages of a [`Workflow`], or a plan that the model makes.
//!
//! Either is a list of [`Job`]s. The root run asks no model and calls no tool. It opens one child
//! run for each [`Role`] (to plan, to do a job, to check it, to sum up), and the ordinary loop
//! drives those. What comes next is read from a [`Tree`] with no I/O, so a route can be taken up
//! after a crash at any point.

mod brief;
mod budget;
mod check;
mod children;
mod drive;
mod ending;
mod file;
mod flaw;
mod job;
mod plan;
mod review;
mod tree;

pub use self::drive::ChildDeps;
pub use self::file::Workflow;
pub use self::flaw::Flaw;
pub use self::tree::{JobStatus, Tree};
pub use crate::run::job::{Check, Checker, Job, Route};
pub use crate::run::state::family::{Child, Family};
pub use crate::run::tree_event::{Allowance, Move, Role, SiblingCall, Spent, Verdict};
pub use crate::store::gather;

/// The former name of [`ChildDeps`].
#[deprecated = "use `ChildDeps`"]
pub type Crew<'a> = ChildDeps<'a>;

/// The former name of [`SiblingCall`].
#[deprecated = "use `SiblingCall`"]
pub type KinCall = SiblingCall;

/// The former name of [`JobStatus`].
// A type alias would warn its users, but its variants could not be imported.
#[deprecated = "use `JobStatus`"]
pub use self::tree::JobStatus as Standing;
