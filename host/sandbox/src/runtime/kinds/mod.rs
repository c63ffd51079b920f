//! The three ways in which a component can offer tools.

pub(super) mod command;
pub(super) mod functions;
pub(super) mod tools;

use std::collections::BTreeMap;

use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Result, Store};
use wasmtime_wasi::p2::bindings::CommandIndices;

use super::Kind;
use super::bindings::extractor::Extractor;
use super::host::Host;
use super::job::{Returned, Task};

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

/// The instance of one call, which may have yet to be made.
pub(super) struct Instantiation<'a> {
    pub(super) pre: &'a InstancePre<Host>,
    pub(super) ready: Option<Instance>,
}

impl Instantiation<'_> {
    async fn finish(self, store: &mut Store<Host>) -> Result<Instance> {
        match self.ready {
            Some(instance) => Ok(instance),
            None => self.pre.instantiate_async(store).await,
        }
    }
}

/// Has the component do `task`.
pub(super) async fn invoke(
    guest: Instantiation<'_>,
    entry: &Entry,
    store: &mut Store<Host>,
    task: &Task,
) -> Result<Returned> {
    Ok(match (task, entry) {
        (Task::Call { tool, arguments }, Entry::Tools(indices)) => {
            Returned::Answer(tools::call(guest, indices, store, tool, arguments).await?)
        }
        (Task::Call { tool, arguments }, Entry::Functions(functions)) => {
            Returned::Answer(functions.call(guest, store, tool, arguments).await?)
        }
        (Task::Call { .. }, Entry::Command(indices)) => {
            Returned::Status(command::run(guest, indices, store).await?)
        }
        (Task::Describe, _) => Returned::Description(tools::describe(guest, entry, store).await?),
        (Task::Extract(document), _) => {
            let instance = guest.finish(store).await?;
            let extractor = Extractor::new(&mut *store, &instance)?;
            Returned::Answer(
                extractor.paddock_documents_extract().call_text(store, document).await?,
            )
        }
    })
}
