//! Hands a target's seeds to libFuzzer.

use std::path::Path;
use std::{env, fs, io};

use crate::tokens::TOKENS;

/// Names the folder that `scripts/fuzz` points libFuzzer at.
const FOLDER: &str = "PADDOCK_FUZZ_FOLDER";

/// Does nothing in an ordinary test.
pub(crate) fn export(seeds: &[&str]) -> io::Result<()> {
    env::var_os(FOLDER).map_or(Ok(()), |folder| write(Path::new(&folder), seeds))
}

fn write(folder: &Path, seeds: &[&str]) -> io::Result<()> {
    let corpus = folder.join("corpus");
    fs::create_dir_all(&corpus)?;
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed)?;
    }
    fs::write(folder.join("dictionary"), String::from_iter(TOKENS.iter().copied().map(entry)))
}

/// A line of a libFuzzer dictionary, which knows `\x0a` but not `\n`.
fn entry(token: &str) -> String {
    format!("\"{}\"\n", String::from_iter(token.bytes().map(|byte| format!("\\x{byte:02x}"))))
}
