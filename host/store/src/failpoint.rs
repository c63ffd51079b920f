//! Lets the crash tests kill a real process at an exact point. Only debug builds for Unix have it.

/// Passed after each event and each write to the store. With `PADDOCK_KILL_AT=N`, the Nth pass
/// is the process's last.
pub fn pass() {
    #[cfg(all(debug_assertions, unix))]
    {
        use std::sync::LazyLock;
        use std::sync::atomic::{AtomicU64, Ordering};

        use rustix::process::{Signal, getpid, kill_process};

        static LAST: LazyLock<Option<u64>> =
            LazyLock::new(|| std::env::var("PADDOCK_KILL_AT").ok()?.parse().ok());
        static PASSED: AtomicU64 = AtomicU64::new(0);
        if *LAST == Some(PASSED.fetch_add(1, Ordering::Relaxed) + 1) {
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}
