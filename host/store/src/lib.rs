//! Paddock's runs, approvals, queue and tokens, on SQLite or PostgreSQL.
//!
//! This crate serves `paddock-harness` and `paddock-server`, and may change in any release. The
//! stored format is versioned, and stays readable.
//!
//! Each query is a plain function of a connection, which either back end can run. It is run again
//! after a lost connection or a busy file, so it must be safe to repeat after its own commit.

mod append;
mod asks;
mod damage;
mod database;
mod drafts;
mod error;
mod events;
pub mod failpoint;
mod fence;
mod file_marks;
mod format;
mod gate_state;
mod hash;
mod jobs;
mod lease;
mod open;
#[cfg_attr(not(feature = "postgres"), path = "postgres/absent.rs")]
mod postgres;
mod process;
mod prune;
mod queue;
mod refusals;
mod releases;
mod runs;
mod sessions;
mod sql;
mod sqlite;
mod status;
mod store_url;
mod tokens;
mod totals;
mod value;
mod watch;
mod worker;

pub use self::asks::Announcement;
pub use self::database::Database;
pub use self::drafts::Draft;
pub use self::file_marks::{FileMark, Writer};
pub use self::gate_state::RememberedAnswer;
pub use self::hash::{call_hash, hash_of};
pub use self::prune::Pruned;
pub use self::queue::{Cancellation, Enqueued, Idempotency, Submission};
pub use self::refusals::Refusal;
pub use self::releases::Tally;
pub use self::runs::{Filter, Summary};
pub use self::sessions::Turn;
pub use self::sqlite::release_reserve;
pub use self::status::RunStatus;
pub use self::store_url::StoreUrl;
pub use self::tokens::{Role, Token};
pub use self::totals::Totals;
pub use self::worker::Claim;
