//! Uses every released item of `paddock-policy`, `paddock-sandbox` and `paddock-agent`, as a
//! program that depends on them might. Nothing here runs: a compile error is a breaking change.
//!
//! A signature is a function pointer where it can be. One that is generic or async is a function
//! that passes its arguments on. A trait is implemented with its required methods alone.

#![allow(dead_code, reason = "it only has to compile")]
#![allow(deprecated, reason = "a former name must still work")]
#![allow(
    clippy::needless_lifetimes,
    clippy::type_complexity,
    reason = "signatures are spelled as they were released"
)]

mod agent;
mod checks;
mod policy;
mod sandbox;
