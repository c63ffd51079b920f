//! Finding, pinning and reviewing plugins.

mod clashes;
#[cfg(target_os = "linux")]
mod isolation;
mod loading;
mod pinning;
mod review;
