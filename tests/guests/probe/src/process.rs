//! Operations on the guest itself: its surroundings, its appetite and its end.

use std::hint::black_box;
use std::io::{self, Read, Write};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, mem, thread};

use serde::Deserialize;
use serde_json::Value;
use wasip2::clocks::monotonic_clock;

use crate::{Outcome, Stop};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Op {
    /// Gives a variable's value or null; without a name, an object of them all.
    Env { name: Option<String> },
    /// Gives a random `u64`.
    Random {},
    /// Gives the wall clock, in nanoseconds since 1970.
    Now {},
    /// Gives the monotonic clock, in nanoseconds.
    Monotonic {},
    /// Sleeps in the host.
    Sleep { ms: u64 },
    /// Loops for ever without calling the host.
    Spin {},
    /// Allocates and keeps `mb` MiB. Aborts when it cannot.
    Allocate { mb: usize },
    /// Recurses to a depth, or until the stack runs out.
    Recurse { depth: Option<u64> },
    /// Creates and keeps `n` resources in the host.
    Resources { n: usize },
    /// Prints `text` and then `n` bytes, to stdout or stderr.
    Print {
        #[serde(default)]
        text: String,
        #[serde(default)]
        n: u64,
        #[serde(default)]
        stderr: bool,
    },
    /// Ends the call, with `text` and then `n` bytes as its whole output.
    Return {
        #[serde(default)]
        text: String,
        #[serde(default)]
        n: usize,
    },
    /// Ends the call as a failure of the tool.
    Fail {
        #[serde(default)]
        text: String,
    },
    /// Panics, which traps.
    Panic {
        #[serde(default)]
        text: String,
    },
    /// Calls `exit`.
    Exit {
        #[serde(default)]
        code: i32,
    },
}

impl Op {
    pub(crate) fn perform(self) -> Outcome {
        match self {
            Self::Env { name: Some(name) } => return Ok(env::var(name).ok().into()),
            Self::Env { name: None } => return Ok(env::vars().collect()),
            Self::Random {} => return Ok(random().into()),
            Self::Now {} => return Ok(now().into()),
            Self::Monotonic {} => return Ok(monotonic_clock::now().into()),
            Self::Sleep { ms } => thread::sleep(Duration::from_millis(ms)),
            Self::Spin {} => loop {
                black_box(());
            },
            Self::Allocate { mb } => {
                (0..mb).for_each(|_| mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20))));
            }
            Self::Recurse { depth } => recurse(depth.unwrap_or(u64::MAX)),
            Self::Resources { n } => {
                (0..n).for_each(|_| mem::forget(monotonic_clock::subscribe_duration(0)));
            }
            Self::Print { text, n, stderr: true } => print(&mut io::stderr(), &text, n)?,
            Self::Print { text, n, stderr: false } => print(&mut io::stdout(), &text, n)?,
            Self::Return { text, n } => return Err(Stop::End(Ok(text + &"x".repeat(n)))),
            Self::Fail { text } => return Err(Stop::End(Err(text))),
            Self::Panic { text } => panic!("{text}"),
            Self::Exit { code } => std::process::exit(code),
        }
        Ok(Value::Null)
    }
}

pub(crate) fn random() -> u64 {
    wasip2::random::random::get_random_u64()
}

pub(crate) fn now() -> u64 {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64)
}

fn recurse(depth: u64) {
    if depth > 0 {
        recurse(black_box(depth - 1));
        // Keeps the call from becoming a loop.
        black_box(depth);
    }
}

fn print(stream: &mut dyn Write, text: &str, n: u64) -> io::Result<()> {
    io::copy(&mut text.as_bytes().chain(io::repeat(b'x').take(n)), stream)?;
    stream.flush()
}
