//! Makes a plugin's next instance while the host is idle.
//!
//! An instance still serves one call only. It is made ahead only if that runs none of the plugin's
//! code, so the guest cannot tell, and nothing of it runs outside a call's guard and deadline.

use std::mem;
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedSemaphorePermit};
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use super::engines::Engines;
use super::host::Host;

/// A store, and its place in the pool if it has one.
pub(super) struct Slotted {
    pub store: Store<Host>,
    // Declared after `store`, which must have left the pool before the slot is offered again.
    pub slot: Option<OwnedSemaphorePermit>,
}

/// The next instance of one plugin. It is locked while that is being made.
#[derive(Default)]
pub(super) struct Ahead(Arc<Mutex<Option<(Slotted, Instance)>>>);

impl Ahead {
    /// The instance that is ready, now with `host` behind its imports. Gives `host` back if there
    /// is none, or it was made under another limit on memory.
    pub(super) fn take(&self, mut host: Box<Host>) -> Result<(Slotted, Instance), Box<Host>> {
        let ready = self.0.try_lock().ok().and_then(|mut next| next.take());
        match ready.filter(|(it, _)| it.store.data().limiter.limit_mb == host.limiter.limit_mb) {
            Some((mut slotted, instance)) => {
                let blank = slotted.store.data_mut();
                // What the instance holds already counts against the call's limit.
                mem::swap(&mut blank.limiter, &mut host.limiter);
                *blank = *host;
                Ok((slotted, instance))
            }
            None => Err(host),
        }
    }

    /// Cuts `used` off from its call. Once the host is idle, it is dropped and the next is made in
    /// its slot. If there is a next one already, it is just dropped.
    pub(super) fn replace(
        &self,
        mut used: Slotted,
        pre: &InstancePre<Host>,
        engines: &Arc<Engines>,
    ) {
        let next = Arc::clone(&self.0).try_lock_owned().ok().filter(|next| next.is_none());
        let Some(mut next) = next else { return };
        let host = used.store.data_mut();
        *host = Host::blank(host.limiter.limit_mb);
        let (pre, engines) = (pre.clone(), Arc::clone(engines));
        tokio::spawn(async move {
            // This returns when the thread has nothing else to do.
            tokio::task::yield_now().await;
            let Slotted { store, slot } = { used };
            let mut fresh = Slotted { store: store.into_data().into_store(pre.engine()), slot };
            // Like a call, it lets other tasks have their turn if copying its data takes long.
            let _ticking = engines.ticker.keep_ticking();
            fresh.store.epoch_deadline_async_yield_and_update(1);
            let instance = pre.instantiate_async(&mut fresh.store).await;
            *next = instance.ok().map(|instance| (fresh, instance));
        });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use wasmtime::component::{Component, Linker};

    use super::*;

    #[tokio::test]
    async fn an_instance_is_ready_after_a_pause_and_is_given_out_once() {
        let engines = Arc::new(Engines::start(1).unwrap());
        let (engine, ahead) = (&engines.on_demand, Ahead::default());
        let component = Component::new(engine, wat::parse_str("(component)").unwrap()).unwrap();
        let pre = Linker::new(engine).instantiate_pre(&component).unwrap();
        let slot = Arc::clone(&engines.slots).try_acquire_owned().ok();
        let take = || ahead.take(Host::blank(8).into()).ok();

        ahead.replace(Slotted { store: Host::blank(8).into_store(engine), slot }, &pre, &engines);
        assert!(take().is_none());
        tokio::time::sleep(Duration::from_millis(1)).await;
        drop(ahead.0.lock().await);
        assert_eq!(engines.slots.available_permits(), 0);
        assert!(take().is_some());
        assert!(take().is_none());
        assert_eq!(engines.slots.available_permits(), 1);
    }
}
