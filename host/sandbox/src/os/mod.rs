//! What differs between Unix and Windows. The public items serve Paddock's other crates, and may
//! change in any release.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;
