//! Paddock's grants, rules and decisions. Pure: no I/O and no wasmtime.
//!
//! [`Policy::decide`] takes an [`Action`] and the [`Situation`] of its run through five questions:
//!
//! 1. Do the plugin's [`Grants`] cover it? If not, the answer is no.
//! 2. Which [`Rule`]s match? The strictest wins, and one that cannot be evaluated denies.
//! 3. With none, does it have an effect? Writes and requests other than GET and HEAD ask, and
//!    so do the start of a program that has a network, and the call of a remote tool.
//! 4. Would private data leave? Then a request or a remote call asks, whatever a plain allow rule says.
//! 5. Does a [`Remembered`] answer settle an ask of 3 or 4?
//!
//! A change to an `AGENTS.md` that is not denied asks, whatever else these say.

mod action;
mod decision;
mod dry_run;
mod examples;
mod exec;
mod exec_grant;
mod explain;
mod files;
#[cfg(test)]
mod fuzz;
mod glob;
mod guidance;
mod http;
mod imagined;
mod judge;
mod nearest;
mod part;
mod path;
mod pattern;
mod policy;
mod requests;
mod rule;
mod scope;
mod situation;
mod suggest;
mod syntax;
mod when;
mod words;

pub use action::{Action, Change, ChangeKind, Request};
pub use decision::{Basis, Decision, MissingGrant, Verdict, Visibility};
pub use dry_run::{ImaginedError, KnownTool};
pub use examples::ExampleResult;
pub use exec::Exec;
pub use exec_grant::ExecGrant;
pub use explain::{Explanation, RuleTrace, StepTrace};
pub use guidance::{GUIDANCE_FILE, GuidanceLinks, is_guidance_name};
pub use http::{HttpGrant, Origin};
pub use imagined::Imagined;
pub use nearest::nearest;
pub use path::{GuestPath, PathError};
pub use pattern::PathPattern;
pub use policy::{Grants, Policy};
pub use rule::{Outcome, Rule};
pub use scope::{Remembered, Scope};
pub use situation::{Caller, Marks, PastCall, PastResult, Situation};
pub use suggest::{Suggestion, suggest};
pub use syntax::SyntaxError;
