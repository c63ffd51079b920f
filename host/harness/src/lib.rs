//! Paddock as a library: an LLM agent whose tools are sandboxed, and pass one gate.
//!
//! A [`Harness`] opens a workspace, which is a folder with a `paddock.yaml`, and runs tasks in it.
//!
//! ```no_run
//! use paddock_harness::{Answer, Harness, Task};
//!
//! # async fn refund() -> Result<(), paddock_harness::Error> {
//! let harness = Harness::builder().workspace("support").open().await?;
//! let mut report = harness.run(Task::new("Refund order A1001")).await?;
//! if let Some(ask) = report.approvals.first() {
//!     harness.answer(&ask.id, Answer::Approve).await?;
//!     report = harness.resume(&report.run_id).await?;
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Add a [`RustTool`], an [`Approver`] or a [`Reporter`] through the [`Builder`], and follow runs
//! with [`Harness::subscribe`]. The crate never prints.

mod blocking;
mod children;
mod exec;
mod os;
mod reporter;
mod rust_tool;
mod workflow;

// The hidden modules serve `paddock-server` and the command line, and may change in any release.
#[doc(hidden)]
pub mod approval;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod disk;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod eval;
#[doc(hidden)]
pub mod gate;
#[doc(hidden)]
pub mod harness;
#[doc(hidden)]
pub mod http;
#[doc(hidden)]
pub mod index;
#[doc(hidden)]
pub mod install;
#[doc(hidden)]
pub mod lock;
#[doc(hidden)]
pub mod mcp;
#[doc(hidden)]
pub mod release;
#[doc(hidden)]
pub mod runs;
#[doc(hidden)]
pub mod skills;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod view;
#[doc(hidden)]
pub mod workspace;

pub use paddock_agent::model::Preparation;
pub use paddock_agent::run::{Ask, CallStatus, Event, Review};
pub use paddock_agent::{Form, FormAnswer, StoreError};
pub use paddock_store::{Cancellation, RunStatus};

pub use self::approval::{Answer, ApprovalView, Approver, RequestView};
pub use self::error::{Error, Unanswerable};
pub use self::harness::{ActiveRun, Builder, Harness, RunEvent, Task};
pub use self::harness::{Rewound, SessionSummary, TurnSummary};
pub use self::reporter::{Level, Progress, Reporter};
pub use self::runs::Undone;
pub use self::rust_tool::{RUST_PLUGIN, RustTool, ToolError};
pub use self::view::report::{Report, ToolCall};
