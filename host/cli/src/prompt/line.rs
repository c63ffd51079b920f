//! One line from the person at the terminal.

use std::io::{self, Write};
use std::time::Duration;

use crate::os;

/// Reads only once a line is there, so that a cancelled prompt leaves no thread to swallow the next.
pub(super) async fn read_line(prompt: &str) -> Option<String> {
    io::stderr().write_all(prompt.as_bytes()).ok()?;
    while matches!(os::stdin_is_ready(), Ok(false)) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let mut line = String::new();
    (io::stdin().read_line(&mut line).ok()? > 0).then(|| line.trim().to_owned())
}
