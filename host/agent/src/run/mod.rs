//! A run: its events, and the state that they fold to. There is no I/O here.

mod approval;
mod briefing;
mod call;
mod conversation;
mod delta;
mod effect;
mod event;
mod fit;
mod fold;
pub(crate) mod job;
mod layout;
mod memory;
mod review;
pub(crate) mod state;
mod surroundings;
mod transcript;
pub(crate) mod tree_event;

pub use approval::{Answer, Approval, Ask, Attempt, Choice, ExecAttempt, Subject};
pub use briefing::{Briefing, OfferedSkill};
pub use call::{Access, Call, CallId, CallStatus, Deed, Exchange, Outcome, Purpose};
pub use delta::BodyDelta;
pub(crate) use delta::same_json;
pub use effect::{Beginning, Received, Sending, Settlement, Staged};
pub use event::{Ending, Event, Goal, PastTurn, Record, Recovery, Start};
pub use fit::{Fit, Layers};
pub(crate) use layout::{Layout, Placement};
pub use memory::{Edit, Reference, SideRequest, Summary};
pub use review::{Hold, Proposal, Resolution, Review, ReviewEvent, Stage};
pub use state::{Phase, Run, Status, Step};
pub use surroundings::{Guidance, Reach, Surroundings};
pub use transcript::{Compaction, Conversation, Removal, Source};
pub(crate) use transcript::{Message, PastResult, PastRound, Transcript};
