//! What a program's run and a server's have in common.

use super::upper::Scan;
use crate::Limits;
use crate::exec::programs::Stop;
use crate::files::Files;
use crate::files::import::{Import, ImportError};

const MAX_NOTES: usize = 10;

/// Does slow `work` on `files`. If this is dropped meanwhile, they are lost.
pub(super) async fn off_thread<T: Send + 'static>(
    files: &mut Files,
    work: impl FnOnce(&mut Files) -> Result<T, Stop> + Send + 'static,
) -> Result<T, Stop> {
    let mut taken = files.take();
    let done = tokio::task::spawn_blocking(move || (work(&mut taken), taken)).await;
    let result;
    (result, *files) = done.map_err(|error| Stop::Failed(error.to_string()))?;
    result
}

pub(super) fn cannot_prepare(error: &dyn std::fmt::Display) -> Stop {
    Stop::Refused(format!("the program could not be started: {error}"))
}

/// As many of `notes` as a model needs to see.
pub(super) fn first_notes(mut notes: Vec<String>) -> Vec<String> {
    if let Some(more @ 1..) = notes.len().checked_sub(MAX_NOTES) {
        notes.truncate(MAX_NOTES);
        notes.push(format!("and {more} more such notes"));
    }
    notes
}

/// Stages the changes in `scan`, and says which were refused.
pub(super) fn stage(import: Import<'_>, scan: &Scan, limits: &Limits) -> Result<Vec<String>, Stop> {
    let too_much = |problem: String| {
        Stop::Failed(format!(
            "the program wrote too much, so nothing was written: {problem}, or name its \
                 output in .gitignore"
        ))
    };
    if scan.is_partial {
        let most = limits.files;
        return Err(too_much(format!(
            "a call may change {most} files and folders; raise `limits.files`"
        )));
    }
    let mut notes = match import.stage(&scan.changes, !scan.has_misnamed) {
        Ok(notes) => notes,
        Err(ImportError::Conflict(path)) => return Err(Stop::Conflict(path)),
        Err(ImportError::Quota(problem)) => return Err(too_much(problem)),
    };
    if scan.has_misnamed {
        notes
            .push("a file was not kept: its name is not UTF-8, or its path is too long".to_owned());
    }
    Ok(notes)
}
