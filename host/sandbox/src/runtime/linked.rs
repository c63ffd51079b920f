//! A compiled plugin as native code in this process, ready to instantiate.

use std::sync::Arc;

use tokio::sync::OnceCell;
use wasmtime::Engine;
use wasmtime::component::{Component, Instance};

use super::ahead::{Ahead, Slotted};
use super::compile::Outline;
use super::engines::Engines;
use super::host::Host;
use super::kinds::{Entry, Image};
use super::{LoadError, blocking, host};

/// An instance is made ahead only while so many slots are left for calls.
const FREE_SLOTS: usize = 16;

pub(super) struct Linked {
    pub(super) engines: Arc<Engines>,
    outline: Outline,
    /// `None` where there is no pool, or the component does not fit a slot.
    pooled: Option<Image>,
    /// Linked when the pool first runs out, unless it is the only image.
    on_demand: OnceCell<Image>,
    ahead: Ahead,
}

impl Linked {
    /// `artifact` must come from our own compiler, directly or through the cache.
    pub(super) fn new(engines: Arc<Engines>, artifact: &[u8]) -> Result<Self, LoadError> {
        let (outline, native) = Outline::unpack(artifact)?;
        let in_pool = engines.pooled.as_ref().and_then(|engine| {
            let misfit = |error: &_| tracing::debug!(%error, "a component does not fit the pool");
            deserialize(engine, native).inspect_err(misfit).ok()
        });
        let (pooled, on_demand) = match in_pool {
            Some(component) => (Some(Image::new(&component, &outline)?), None),
            None => (None, Some(Image::new(&deserialize(&engines.on_demand, native)?, &outline)?)),
        };
        let on_demand = OnceCell::new_with(on_demand);
        Ok(Self { engines, outline, pooled, on_demand, ahead: Ahead::default() })
    }

    /// A store for `host`, the image that runs in it, and the instance if that was made ahead.
    /// Never waits for a slot of the pool: they may all be held by calls that wait for a person.
    pub(super) async fn store(
        &self,
        mut host: Box<Host>,
    ) -> Result<(&Image, Slotted, Option<Instance>), LoadError> {
        let mut pooled = None;
        if let Some(image) = &self.pooled {
            host = match self.ahead.take(host) {
                Ok((slotted, instance)) => return Ok((image, slotted, Some(instance))),
                Err(host) => host,
            };
            let slot = Arc::clone(&self.engines.slots).try_acquire_owned();
            pooled = slot.ok().map(|slot| (image, Some(slot)));
        }
        let (image, slot) = match pooled {
            Some(pooled) => pooled,
            None => (self.on_demand.get_or_try_init(|| self.copy_out_of_pool()).await?, None),
        };
        Ok((image, Slotted { store: host.into_store(image.pre.engine()), slot }, None))
    }

    /// Drops a store that has served its call, and may make the next instance in its slot.
    pub(super) fn retire(&self, used: Slotted) {
        if let Some(image) = &self.pooled
            && used.slot.is_some()
            && !self.outline.has_start
            && self.engines.slots.available_permits() >= FREE_SLOTS
        {
            self.ahead.replace(used, &image.pre, &self.engines);
        }
    }

    async fn copy_out_of_pool(&self) -> Result<Image, LoadError> {
        let pooled = self.pooled.as_ref().ok_or_else(|| LoadError::host("no code is linked"))?;
        let (component, engine) = (pooled.pre.component().clone(), self.engines.on_demand.clone());
        let copy = move || deserialize(&engine, &component.serialize().map_err(LoadError::host)?);
        Image::new(&blocking(copy).await?, &self.outline)
    }
}

impl Image {
    fn new(component: &Component, outline: &Outline) -> Result<Self, LoadError> {
        let pre = host::link(component)?;
        let entry =
            Entry::find(&pre, outline.manifest.kind, &outline.exports).map_err(|error| {
                LoadError::invalid("its exports do not match the interface that they name", error)
            })?;
        Ok(Self { pre, entry })
    }
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
fn deserialize(engine: &Engine, native: &[u8]) -> Result<Component, LoadError> {
    // SAFETY: the bytes are wasmtime's own output. They come from our compiler, or from a cache
    // entry that only this user can write and whose checksum has just matched. If a plugin may have
    // taken that compiler over, this process is a confined worker.
    unsafe { Component::deserialize(engine, native) }.map_err(LoadError::host)
}
