//! The few file operations that a walk repeats for every entry.
//!
//! They call WASI directly, because `std` makes several calls to the host for each, and those
//! are most of a search's time. Unit tests, which run natively, get `std`.

#[cfg_attr(target_os = "wasi", path = "wasi.rs")]
#[cfg_attr(not(target_os = "wasi"), path = "native.rs")]
mod system;

pub(crate) use system::{File, list, open};

/// What a listing says that an entry is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A FIFO, a socket or a device.
    Special,
}
