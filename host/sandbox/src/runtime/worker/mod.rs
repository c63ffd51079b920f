//! The confined process in which a plugin with [`Isolation::Process`](super::Isolation) runs.
//!
//! A worker has two sockets to the host and nothing else. It serves one plugin for life, and one
//! call at a time. No message names a call or a grant: the host answers whatever comes from a worker
//! with the broker of the call that it has lent that worker to.
//!
//! The first socket carries the plugin's code, each job and the instance's requests. The second
//! carries its HTTP requests, since a guest goes on while it waits for those.

mod channel;
mod child;
#[cfg(test)]
mod fuzz;
mod http;
mod lease;
mod pool;
mod process;
mod protocol;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

pub use child::{is_worker, worker_main};
pub(super) use lease::Lease;
pub(super) use pool::{Spare, Workers};
