//! Components that export `paddock:plugin/tools`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use wasmtime::component::{Component, InstancePre};
use wasmtime::{Store, bail};

use self::bindings::exports::paddock::plugin::tools as wit;
pub(in crate::runtime) use self::bindings::paddock::plugin::knowledge;
pub(in crate::runtime) use self::wit::{GuestIndices, Manifest as Description};
use super::{Answer, Entry};
use crate::NoAccess;
use crate::runtime::code::{Code, Image};
use crate::runtime::host::{Console, Host};
use crate::runtime::manifest::{at_most, parse_schema};
use crate::runtime::session::Session;
use crate::runtime::{Call, Clock, LoadError, Manifest, ToolInfo, Want};

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "plugin", imports: { default: async | trappable }, exports: { default: async } });
}

const INTERFACE: &str = "paddock:plugin/tools";
const VERSION: &str = "0.1.0";
/// The manifest is cached for every workspace, so no one's `limits.memory_mb` can apply.
const DESCRIBE_MEMORY_MB: u32 = 512;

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
    pre: &InstancePre<Host>,
    indices: &GuestIndices,
    store: &mut Store<Host>,
    tool: &str,
    arguments: &Value,
) -> wasmtime::Result<Answer> {
    let instance = pre.instantiate_async(&mut *store).await?;
    indices.load(&mut *store, &instance)?.call_call(store, tool, &arguments.to_string()).await
}

/// Asks the plugin for its manifest, in an instance that has no access at all.
pub(in crate::runtime) async fn describe(
    code: &Code,
    timeout: Duration,
) -> Result<Manifest, LoadError> {
    let mut call = Call::new("describe", Value::Null, Arc::new(NoAccess), Clock::new(timeout));
    call.limits.memory_mb = DESCRIBE_MEMORY_MB;
    let mut session =
        Session::open(code, call, &Console::quiet(), true).await.map_err(LoadError::describe)?;
    let said = session.describe().await.map_err(LoadError::describe)?;
    // Before any schema is parsed.
    at_most("the number of its tools", said.tools.len(), Manifest::MAX_ITEMS)?;
    let manifest = Manifest {
        version: said.version,
        description: said.description,
        tools: said.tools.into_iter().map(tool).collect::<Result<_, _>>()?,
        wants: said.wants.into_iter().map(want).collect(),
        ..code.outline.manifest.clone()
    };
    manifest.check()?;
    Ok(manifest)
}

pub(in crate::runtime) async fn ask(
    image: &Image,
    store: &mut Store<Host>,
) -> wasmtime::Result<Description> {
    let Entry::Tools(indices) = &image.entry else { bail!("it does not export {INTERFACE}") };
    let instance = image.pre.instantiate_async(&mut *store).await?;
    indices.load(&mut *store, &instance)?.call_describe(store).await
}

fn tool(said: wit::Tool) -> Result<ToolInfo, LoadError> {
    let wit::Tool { name, description, input_schema, read_only } = said;
    Ok(ToolInfo { input_schema: parse_schema(&name, &input_schema)?, name, description, read_only })
}

fn want(said: wit::Want) -> Want {
    match said {
        wit::Want::Read(pattern) => Want::Read(pattern),
        wit::Want::Write(pattern) => Want::Write(pattern),
        wit::Want::Http(grant) => Want::Http(grant),
        wit::Want::Secret(origin) => Want::Secret(origin),
        wit::Want::Env(name) => Want::Env(name),
        wit::Want::State => Want::State,
        wit::Want::Knowledge => Want::Knowledge,
    }
}
