//! `wasi:config`, which shows a guest its environment a second way.

use wasmtime::component::{ComponentType, Linker, Lower};
use wasmtime::{Result, StoreContextMut};

use super::Host;

/// The names that one interface has had. A pre-release matches only itself, so each is linked.
pub(super) const INTERFACES: [&str; 4] = [
    "wasi:config/runtime@0.2.0-draft",
    "wasi:config/store@0.2.0-draft",
    "wasi:config/store@0.2.0-draft-2024-09-27",
    "wasi:config/store@0.2.0-rc.1",
];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface declares it, but reading from memory cannot fail")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    for name in INTERFACES {
        let mut interface = linker.instance(name)?;
        interface.func_wrap("get", |store: StoreContextMut<'_, Host>, (key,): (String,)| {
            let entry = store.data().env.iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, Error>(entry.map(|(_, value)| value.clone())),))
        })?;
        interface.func_wrap("get-all", |store: StoreContextMut<'_, Host>, (): ()| {
            Ok((Ok::<_, Error>(store.data().env.clone()),))
        })?;
    }
    Ok(())
}
