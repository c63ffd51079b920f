//! Paddock's agent loop, context builder and model clients. It knows nothing of wasmtime.
//!
//! A [`run`] is a list of events in a [`Store`], written through a [`Recorder`]. The [`Agent`]
//! looks at the state that they fold to, and takes the one step that comes next: it asks a
//! [`model`], or hands a call to the [`Gate`]. Starting and resuming are therefore the same thing.

mod consent;
mod context;
mod digest;
mod driver;
mod form;
mod gate;
mod http;
#[cfg(feature = "local-models")]
mod hub;
mod prompts;
mod recorder;
mod replay;
mod review;
mod store;
mod validator;

pub mod eval;
pub mod knowledge;
pub mod model;
pub mod run;
pub mod skill;
pub mod tool;
pub mod workflow;

/// The former name of [`workflow`].
#[deprecated = "use `paddock_agent::workflow`"]
pub mod route {
    pub use crate::workflow::*;
}

pub use consent::{Approver, Consent, Question, obtain_consent};
pub use context::{Budget, Example, Shares, observation};
pub use driver::{
    Agent, Inbox, Limits, Listener, UserMessage, drive_call, drive_call_unsaved, too_deep,
};
pub use form::{Form, FormAnswer};
pub use gate::{Admission, Gate, Halt, NestedCalls, Offer, Reviewed};
pub use recorder::{Observer, Recorder};
pub use replay::{Difference, Replay};
pub use store::{Batch, Blob, Durability, Store, StoreError, amend, load};
pub use validator::{Checked, Validator};
