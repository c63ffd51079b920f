//! bashkit's own limits. The host limits time and memory, so those that can be raised are out of
//! reach.

use std::time::Duration;

use bashkit::{Error, ExecutionLimits, LimitExceeded};

use crate::messages;

/// A size or count that leaves room for sums in 32 bits.
pub(super) const LARGE: usize = 1 << 30;

/// The shell's clock runs on while a person is waited for, unlike the host's.
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The limits on nesting stay as they are, since they protect the stack.
pub(super) fn execution() -> ExecutionLimits {
    ExecutionLimits {
        max_work_units: u64::MAX,
        max_aggregate_input_bytes: u64::MAX,
        max_live_intermediate_bytes: LARGE as u64,
        max_commands: LARGE,
        max_loop_iterations: LARGE,
        max_total_loop_iterations: LARGE,
        timeout: YEAR,
        parser_timeout: YEAR,
        max_parser_operations: LARGE,
        max_stdout_bytes: LARGE,
        max_stderr_bytes: LARGE,
        max_word_split_fields: LARGE,
        max_word_split_bytes: LARGE,
        ..ExecutionLimits::default()
    }
}

/// Why the interpreter gave up on a script, and what to do about it.
pub(super) fn explain(error: &Error) -> String {
    let cure = match error {
        Error::ResourceLimit(
            LimitExceeded::MaxFunctionDepth(_)
            | LimitExceeded::MaxSubstDepth(_)
            | LimitExceeded::MaxSubshellDepth(_)
            | LimitExceeded::AstTooDeep(..),
        ) => "Nest less deeply, or use a loop in place of recursion.",
        Error::ResourceLimit(_) => "Do the work in smaller parts.",
        Error::Execution(message) if message.contains("brace range") => {
            "Count with `for ((i = 0; i < N; i++))`."
        }
        _ => "Write that part in another way.",
    };
    messages::stopped(&error.to_string(), cure)
}
