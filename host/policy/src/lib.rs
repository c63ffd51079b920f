//! Paddock's grants, rules and decisions. Pure: no I/O and no wasmtime.

mod action;
mod decision;
mod path;
mod situation;

pub use action::{Action, Change, ChangeKind, Request};
pub use decision::{Basis, Decision, MissingGrant, Remembered, Scope, Verdict, Visibility};
pub use path::{GuestPath, PathError};
pub use situation::{Caller, Marks, PastCall, Situation};
