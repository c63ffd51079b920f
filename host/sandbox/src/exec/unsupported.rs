//! Where there is no confinement, no program runs.

use std::process::ExitCode;

use super::programs::{Command, Output, Programs, Stop};
use crate::files::{Files, Tree};

const PROBLEM: &str = "native programs can be confined only on Linux, so none is started here; \
                       run Paddock in a Linux virtual machine, or take `exec` out of the config";

pub(crate) async fn run(
    _: &Programs,
    _: Command,
    _: &mut Files,
    _: impl Future<Output = ()>,
) -> Result<Output, Stop> {
    Err(Stop::Refused(PROBLEM.to_owned()))
}

pub(super) async fn check(_: &Programs, _: &Tree) -> Result<(), String> {
    Err(PROBLEM.to_owned())
}

pub(super) fn is_helper() -> bool {
    false
}

pub(super) fn helper_main() -> ExitCode {
    ExitCode::FAILURE
}
