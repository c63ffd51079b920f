//! Runs that follow a route: the fixed stages of a [`Workflow`], or a plan that the model makes.
//!
//! Either is a list of [`Job`]s. The root run asks no model and calls no tool. It opens one child
//! run for each [`Role`] (to plan, to do a job, to check it, to sum up), and the ordinary loop
//! drives those. What comes next is read from a [`Tree`] with no I/O, so a route can be taken up
//! after a crash at any point.

mod brief;
mod check;
mod drive;
mod ending;
mod family;
mod job;
mod kin;
mod plan;
mod pool;
mod review;
mod tree;
mod workflow;

pub use self::check::{Check, Checker};
pub use self::drive::Crew;
pub use self::family::{Child, Family, KinCall, Move, Role, Verdict, gather};
pub use self::job::{Flaw, Job, Route};
pub use self::pool::{Allowance, Spent};
pub use self::tree::{Standing, Tree};
pub use self::workflow::Workflow;
