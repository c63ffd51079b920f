//! A guest's clocks, which its broker reads.

use std::sync::Arc;
use std::time::Duration;

use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

use crate::runtime::message::{Broker, Reply, Request};

const RESOLUTION_NANOS: u64 = 1000;

pub(super) struct GuestClock(pub Arc<dyn Broker>);

impl GuestClock {
    /// WASI lets no reading fail, and a broker fails none.
    fn read(&self, clock: Request) -> u64 {
        if let Ok(Reply::Nanoseconds(now)) = self.0.ask_now(clock) { now } else { 0 }
    }
}

impl HostWallClock for GuestClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(RESOLUTION_NANOS)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.read(Request::WallClock))
    }
}

impl HostMonotonicClock for GuestClock {
    fn resolution(&self) -> u64 {
        RESOLUTION_NANOS
    }

    fn now(&self) -> u64 {
        self.read(Request::MonotonicClock)
    }
}
