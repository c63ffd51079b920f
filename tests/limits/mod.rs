//! Stated limits, each tried at its value and one past it. Those of a call are in the sandbox's tests.

mod calls;
mod config;
mod instructions;
mod replies;

use std::fs::File;

use crate::support::{Outcome, Workspace};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// `attempt` succeeds at `limit`, and gives `refusal` only past it.
#[track_caller]
fn both_sides(limit: usize, refusal: &str, attempt: impl Fn(usize) -> Outcome) {
    attempt(limit).succeeds().never_says(refusal);
    let past = attempt(limit + 1);
    assert!(past.stdout.contains(refusal) || past.stderr.contains(refusal), "no {refusal:?}{past}");
}

/// `text`, filled up with line ends to `bytes`.
fn padded(text: &str, bytes: usize) -> String {
    text.to_owned() + &"\n".repeat(bytes - text.len())
}

/// `item` for each number below `count`, with commas between.
fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// A number inside `depth` lists.
fn nested(depth: usize) -> String {
    format!("{}1{}", "[".repeat(depth), "]".repeat(depth))
}

impl Workspace {
    /// Writes a file of zeros that takes no room.
    fn sparse(&self, path: &str, bytes: usize) {
        self.write(path, "");
        File::create(self.path(path)).unwrap().set_len(bytes as u64).unwrap();
    }

    /// Runs the binary with `input` as its stdin.
    fn fed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        self.write("../stdin", input);
        self.command(args)
            .stdin(File::open(self.path("../stdin")).unwrap())
            .output()
            .unwrap()
            .into()
    }
}
