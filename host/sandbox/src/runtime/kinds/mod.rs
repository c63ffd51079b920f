//! The three ways in which a component can offer tools.

pub(super) mod command;
pub(super) mod functions;
pub(super) mod tools;

use std::collections::BTreeMap;

use serde_json::Value;
use wasmtime::component::InstancePre;
use wasmtime::{Result, Store};
use wasmtime_wasi::p2::bindings::CommandIndices;

use super::host::{Console, Host};
use super::{Call, Failure, Kind};

/// A tool's output, or its own error.
pub(super) type Answer = std::result::Result<String, String>;

/// The code as one engine runs it.
pub(super) struct Image {
    pub(super) pre: InstancePre<Host>,
    pub(super) entry: Entry,
}

/// Where a component is entered, looked up once.
pub(super) enum Entry {
    Tools(tools::GuestIndices),
    Functions(functions::Functions),
    Command(CommandIndices),
}

impl Entry {
    pub(super) fn find(
        pre: &InstancePre<Host>,
        kind: Kind,
        exports: &BTreeMap<String, functions::Export>,
    ) -> Result<Self> {
        Ok(match kind {
            Kind::Tools => Self::Tools(tools::GuestIndices::new(pre)?),
            Kind::Functions => {
                Self::Functions(functions::Functions::find(pre.component(), exports)?)
            }
            Kind::Command => Self::Command(CommandIndices::new(pre)?),
            Kind::Mcp => wasmtime::bail!("an MCP server is no component"),
        })
    }
}

pub(super) fn console(kind: Kind, call: &Call) -> std::result::Result<Console, Failure> {
    match kind {
        Kind::Command => command::console(call),
        Kind::Tools | Kind::Functions | Kind::Mcp => Ok(Console::quiet()),
    }
}

/// Instantiates the component and runs one tool.
pub(super) async fn invoke(
    image: &Image,
    store: &mut Store<Host>,
    tool: &str,
    arguments: &Value,
) -> Result<Answer> {
    match &image.entry {
        Entry::Tools(indices) => tools::call(&image.pre, indices, store, tool, arguments).await,
        Entry::Functions(functions) => functions.call(&image.pre, store, tool, arguments).await,
        Entry::Command(indices) => command::run(&image.pre, indices, store).await,
    }
}
