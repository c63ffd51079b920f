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
mod family;
mod file;
mod job;
mod plan;
mod review;
mod tree;

pub use self::budget::{Allowance, Spent};
pub use self::check::{Check, Checker};
pub use self::drive::Crew;
pub use self::family::{Child, Family, KinCall, Move, Role, Verdict, gather};
pub use self::file::Workflow;
pub use self::job::{Flaw, Job, Route};
pub use self::tree::{Standing, Tree};
