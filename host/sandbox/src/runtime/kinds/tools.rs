//! Components that export `paddock:plugin/tools`.

use wasmtime::component::Component;
use wasmtime::{Store, bail};

pub(in crate::runtime) use self::wit::GuestIndices;
use super::{Entry, Instantiation};
use crate::runtime::bindings::exports::paddock::plugin::tools as wit;
use crate::runtime::host::Host;
use crate::runtime::job::{Answer, Description};
use crate::runtime::{LoadError, bounded};

const INTERFACE: &str = "paddock:plugin/tools";
const VERSION: &str = "0.1.0";

/// Whether the component exports the interface. Another version of it is an error.
pub(in crate::runtime) fn is_exported(component: &Component) -> Result<bool, LoadError> {
    if component.get_export_index(None, format!("{INTERFACE}@{VERSION}")).is_some() {
        return Ok(true);
    }
    let ty = component.component_type();
    let mut names = ty.exports(component.engine()).map(|(name, _)| name);
    match names.find(|name| name.split('@').next() == Some(INTERFACE)) {
        None => Ok(false),
        Some(other) => Err(LoadError::invalid(
            &format!(
                "it must be rebuilt for {INTERFACE}@{VERSION}, or Paddock updated; it exports"
            ),
            other,
        )),
    }
}

pub(super) async fn call(
    guest: Instantiation<'_>,
    indices: &GuestIndices,
    store: &mut Store<Host>,
    tool: &str,
    arguments: &str,
) -> wasmtime::Result<Answer> {
    let instance = guest.finish(store).await?;
    indices.load(&mut *store, &instance)?.call_call(store, tool, arguments).await
}

pub(super) async fn describe(
    guest: Instantiation<'_>,
    entry: &Entry,
    store: &mut Store<Host>,
) -> wasmtime::Result<Description> {
    let Entry::Tools(indices) = entry else { bail!("it does not export {INTERFACE}") };
    let instance = guest.finish(store).await?;
    let wit::Manifest { version, description, tools, wants } =
        indices.load(&mut *store, &instance)?.call_describe(store).await?;
    Ok(Description { version, description, tools: bounded::cut(tools), wants: bounded::cut(wants) })
}
