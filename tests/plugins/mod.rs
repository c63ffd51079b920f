//! Finding, pinning and reviewing plugins.

mod clashes;
mod loading;
mod pinning;
mod review;
