//! A run: its events, and the state that they fold to. There is no I/O here.

mod approval;
mod briefing;
mod call;
mod delta;
mod event;
mod fold;
mod state;

pub use approval::{Answer, Approval, Ask, Attempt, Choice, Subject};
pub use briefing::Briefing;
pub use call::{Access, Call, CallId, CallStatus, Deed, Exchange, Outcome};
pub use delta::BodyDelta;
pub use event::{
    Beginning, Ending, Event, Fit, Goal, PastTurn, Received, Record, Recovery, Sending, Settlement,
    Staged, Start,
};
pub use state::{Phase, Run, Status, Step};
