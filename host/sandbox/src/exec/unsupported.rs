//! Where there is no confinement, no program runs.

use std::process::ExitCode;

use super::programs::{Command, Output, Pipes, Programs, Stop};
use crate::Limits;
use crate::files::{Files, Tree};
use crate::net::RequestQueue;

const PROBLEM: &str = "native programs can be confined only on Linux, so none is started here; \
                       run Paddock in a Linux virtual machine, or take the program out of the config";

pub(crate) async fn run(
    _: &Programs,
    _: Command,
    _: &mut Files,
    _: impl Future<Output = ()>,
) -> Result<Output, Stop> {
    Err(Stop::Refused(PROBLEM.to_owned()))
}

/// There is none.
pub(crate) enum Server {}

impl Server {
    pub(crate) async fn start(
        _: &Programs,
        _: Command,
        _: &mut Files,
    ) -> Result<(Self, Pipes), Stop> {
        Err(Stop::Refused(PROBLEM.to_owned()))
    }

    pub(crate) async fn can_serve(&mut self, _: &mut Files) -> bool {
        match *self {}
    }

    pub(crate) fn attach(&self, _: Option<RequestQueue>) -> Vec<String> {
        match *self {}
    }

    pub(crate) async fn collect(&mut self, _: &mut Files, _: Limits) -> Result<Vec<String>, Stop> {
        match *self {}
    }

    pub(crate) async fn last_words(&mut self, _: &Limits) -> (Option<String>, String) {
        match *self {}
    }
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
