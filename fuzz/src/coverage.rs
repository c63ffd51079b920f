//! The two hooks of LLVM's SanitizerCoverage. In a build without it, nothing calls them.

#![expect(unsafe_code, reason = "the hooks are found by their unmangled names")]

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static SEEN: [AtomicBool; 1 << 22] = [const { AtomicBool::new(false) }; _];
static EDGES: AtomicUsize = AtomicUsize::new(0);

/// How many different branches of instrumented code have run.
pub(crate) fn edges() -> usize {
    EDGES.load(Relaxed)
}

/// Each branch has a guard of its own, whose address is all that is needed to tell it apart.
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard(guard: *const u32) {
    let seen = &SEEN[guard.addr() / size_of::<u32>() % SEEN.len()];
    if !seen.load(Relaxed) {
        seen.store(true, Relaxed);
        EDGES.fetch_add(1, Relaxed);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard_init(_start: *const u32, _end: *const u32) {}
