//! Shows a long text a screenful at a time.

use std::env;
use std::io::{self, IsTerminal, Seek, Write};
use std::process::{Child, Command};
use std::time::Duration;

use console::{Term, measure_text_width};

use crate::os;

/// Colours pass, and Ctrl-C quits.
const LESS_OPTIONS: &str = "-R -K -PsSpace for more, q to go on";

/// Shows `text` in `$PAGER` or `less` if it is taller than the screen, and says whether it did.
/// The caller makes untrusted text inert.
pub(crate) async fn show(text: &str) -> bool {
    is_too_tall(text) && page(text).await.unwrap_or(false)
}

fn is_too_tall(text: &str) -> bool {
    let attended = io::stdin().is_terminal() && !console::is_dumb();
    let Some((height, width)) = Term::stderr().size_checked().filter(|_| attended) else {
        return false;
    };
    let rows = text.lines().map(|line| measure_text_width(line).div_ceil(width.into()).max(1));
    rows.sum::<usize>() >= height.into()
}

async fn page(text: &str) -> io::Result<bool> {
    let program = env::var("PAGER").unwrap_or_else(|_| "less".to_owned());
    if program.trim().is_empty() {
        return Ok(false);
    }
    // Writing to a pipe would block until the person has scrolled to the end.
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    let mut command = Command::new("sh");
    // Without the pager the text is simply printed, so the shell need not complain.
    command.args(["-c", &format!("exec 2>/dev/null; exec {program}")]);
    command.env("LESS", format!("{} {LESS_OPTIONS}", env::var("LESS").unwrap_or_default()));
    let mut pager = Pager(command.stdin(file).stdout(io::stderr()).spawn()?);
    loop {
        match pager.0.try_wait()? {
            Some(status) => return Ok(status.success()),
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

/// Ends the pager if its run is cancelled, in a way that lets it restore the terminal.
struct Pager(Child);

impl Drop for Pager {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) && os::terminate(&mut self.0).is_ok() {
            let _ = self.0.wait();
        }
    }
}
