//! A call's time: its deadline, and what the guest is told.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Notify;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

use super::lock;
use super::readings::{Player, Readings};

/// The clock of one call, shared by the sandbox and the guard. It starts when the call does.
#[derive(Clone, Debug)]
pub struct Clock(Arc<Shared>);

/// Holds a [`Clock`] still until it is dropped.
#[derive(Debug)]
#[must_use = "the clock runs again as soon as this is dropped"]
pub struct Paused(Clock);

#[derive(Debug)]
struct Shared {
    timeout: Duration,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Debug)]
struct State {
    started: bool,
    pauses: usize,
    /// Time on the clock before `running_since`.
    banked: Duration,
    running_since: Option<Instant>,
    wall: Player,
    monotonic: Player,
    /// Where an earlier attempt left the monotonic clock.
    resumed_at: u64,
}

impl Clock {
    /// A clock that allows the call `timeout`, pauses aside.
    pub fn new(timeout: Duration) -> Self {
        Self::replaying(timeout, Readings::default())
    }

    /// A clock that first tells the guest what an earlier attempt was told, and then goes on.
    pub fn replaying(timeout: Duration, readings: Readings) -> Self {
        let state = State {
            started: false,
            pauses: 0,
            banked: Duration::ZERO,
            running_since: None,
            resumed_at: readings.monotonic.end(),
            wall: Player::new(readings.wall),
            monotonic: Player::new(readings.monotonic),
        };
        Self(Arc::new(Shared { timeout, state: Mutex::new(state), changed: Notify::new() }))
    }

    /// Stops the deadline, and the guest's monotonic clock, while a person is asked. Pauses nest.
    pub fn pause(&self) -> Paused {
        self.change(|state| state.pauses += 1);
        Paused(self.clone())
    }

    /// What the guest has been told so far, in this attempt and those that it replays.
    pub fn readings(&self) -> Readings {
        let state = lock(&self.0.state);
        Readings { wall: state.wall.track().clone(), monotonic: state.monotonic.track().clone() }
    }

    pub(super) fn start(&self) {
        self.change(|state| state.started = true);
    }

    pub(super) fn is_paused(&self) -> bool {
        lock(&self.0.state).pauses > 0
    }

    /// Returns the timeout once it is used up, and calls `on_pause` whenever it finds a pause.
    pub(super) async fn expiry(&self, mut on_pause: impl FnMut()) -> Duration {
        loop {
            let changed = self.0.changed.notified();
            if self.is_paused() {
                on_pause();
                changed.await;
                continue;
            }
            let left = self.0.timeout.saturating_sub(lock(&self.0.state).spent());
            if left.is_zero() {
                return self.0.timeout;
            }
            // Whether time ran out or the clock was paused, the next round finds out.
            let _ = tokio::time::timeout(left, changed).await;
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.0.state);
        state.banked = state.spent();
        change(&mut state);
        state.running_since = (state.started && state.pauses == 0).then(Instant::now);
        drop(state);
        self.0.changed.notify_waiters();
    }
}

impl State {
    fn spent(&self) -> Duration {
        self.banked + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        self.0.change(|state| state.pauses -= 1);
    }
}

/// A [`Clock`] as the guest sees it.
pub(super) struct Face(pub(super) Clock);

const RESOLUTION: Duration = Duration::from_micros(1);

impl HostWallClock for Face {
    fn resolution(&self) -> Duration {
        RESOLUTION
    }

    fn now(&self) -> Duration {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Duration::from_nanos(lock(&self.0.0.state).wall.read(nanos(now)))
    }
}

impl HostMonotonicClock for Face {
    fn resolution(&self) -> u64 {
        nanos(RESOLUTION)
    }

    fn now(&self) -> u64 {
        let mut state = lock(&self.0.0.state);
        let now = state.resumed_at.saturating_add(nanos(state.spent()));
        state.monotonic.read(now)
    }
}

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
