//! An ordinary program, which exports `wasi:cli/run`.
//!
//! - `cat PATH` prints a file, or says why not on stderr and exits with 1.
//! - `write PATH` copies stdin to a file, and fails in the same way.
//! - `exit STATUS` prints `exiting` to stderr and exits with that status.
//! - Any other arguments are printed on one line, followed by stdin.

use std::fs::File;
use std::{env, io};

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match *arguments.iter().map(String::as_str).collect::<Vec<_>>() {
        ["cat", path] => io::copy(&mut File::open(path)?, &mut io::stdout())?,
        ["write", path] => io::copy(&mut io::stdin(), &mut File::create(path)?)?,
        ["exit", status] => {
            eprintln!("exiting");
            exit(status.parse().map_err(io::Error::other)?)
        }
        _ => {
            println!("{}", arguments.join(" "));
            io::copy(&mut io::stdin(), &mut io::stdout())?
        }
    };
    io::Write::flush(&mut io::stdout())
}

/// The `exit` of `std` tells the host only success or failure.
fn exit(status: u8) -> ! {
    wasip2::cli::exit::exit_with_code(status);
    unreachable!("the host ends the program")
}
