//! Everything that a guest can import, named one interface at a time.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, HasSelf, InstancePre, Linker, ResourceTable};
use wasmtime::{Engine, Result};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
use wasmtime_wasi::p2::bindings::{cli, clocks, io, random};
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};

use super::{Host, config, files, paddock, sockets};
use crate::net;
use crate::runtime::{LoadError, Manifest, text};

/// The packages that [`linker`] draws on, with the versions that it can stand in for.
const PACKAGES: [(&str, &str); 10] = [
    ("wasi:cli/", "@0.2."),
    ("wasi:clocks/", "@0.2."),
    ("wasi:filesystem/", "@0.2."),
    ("wasi:http/", "@0.2."),
    ("wasi:io/", "@0.2."),
    ("wasi:random/", "@0.2."),
    ("wasi:sockets/", "@0.2."),
    ("paddock:commands/", "@0.1."),
    ("paddock:documents/", "@0.1."),
    ("paddock:plugin/", "@0.1."),
];
/// How many unknown imports an error names.
const MAX_NAMED: usize = 16;

/// Resolves a component's imports, or names those that cannot be.
pub(in crate::runtime) fn link(component: &Component) -> Result<InstancePre<Host>, LoadError> {
    let linker = linker(component.engine()).map_err(LoadError::host)?;
    linker.instantiate_pre(component).map_err(|error| {
        let mut unknown = imports(component);
        unknown.retain(|name| !is_known(name));
        if unknown.is_empty() {
            return LoadError::invalid("one of its imports cannot be satisfied", error);
        }
        unknown_imports(unknown)
    })
}

/// The names of a component's imports, apart from those that bring in only types.
pub(in crate::runtime) fn imports(component: &Component) -> Vec<String> {
    let (engine, ty) = (component.engine(), component.component_type());
    let is_type = |it: &_| matches!(it, ComponentItem::Type(_) | ComponentItem::Resource(_));
    let only_types = |item: &ComponentItem| match item {
        ComponentItem::ComponentInstance(it) => it.exports(engine).all(|(_, it)| is_type(&it.ty)),
        other => is_type(other),
    };
    ty.imports(engine).filter(|(_, it)| !only_types(&it.ty)).map(|(name, _)| name.into()).collect()
}

pub(in crate::runtime) fn unknown_imports(names: Vec<String>) -> LoadError {
    let names = names.iter().take(MAX_NAMED);
    LoadError::UnknownImports(names.map(|name| text::shorten(name, Manifest::MAX_NAME)).collect())
}

fn is_known(import: &str) -> bool {
    let holds =
        |(package, version): &(&str, &str)| import.starts_with(package) && import.contains(version);
    PACKAGES.iter().any(holds) || config::INTERFACES.contains(&import)
}

fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::<Host>::new(engine);
    let l = &mut linker;
    io::error::add_to_linker::<_, HasSelf<ResourceTable>>(l, |host| &mut host.table)?;
    io::poll::add_to_linker::<_, HasSelf<ResourceTable>>(l, |host| &mut host.table)?;
    io::streams::add_to_linker::<_, HasSelf<ResourceTable>>(l, |host| &mut host.table)?;
    clocks::wall_clock::add_to_linker::<_, WasiClocks>(l, Host::clocks)?;
    clocks::monotonic_clock::add_to_linker::<_, WasiClocks>(l, Host::clocks)?;
    random::random::add_to_linker::<_, WasiRandom>(l, Host::random)?;
    random::insecure::add_to_linker::<_, WasiRandom>(l, Host::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(l, Host::random)?;
    cli::environment::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::exit::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::stdin::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::stdout::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::stderr::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(l, Host::cli)?;
    files::add_to_linker(l)?;
    net::add_to_linker(l)?;
    sockets::add_to_linker(l)?;
    config::add_to_linker(l)?;
    paddock::add_to_linker(l)?;
    Ok(linker)
}
