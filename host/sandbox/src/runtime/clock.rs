//! A call's time: its deadline, and what the guest is told.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::readings::{Player, Readings};

/// How long a guest that computes while its clock is paused rests after each tick.
pub(super) const REST: Duration = Duration::from_millis(90);

/// The clock of one call, shared by the sandbox and the guard. It starts when the call does.
#[derive(Clone, Debug)]
pub struct Clock(Arc<Shared>);

/// Holds a [`Clock`] still until it is dropped.
#[derive(Debug)]
#[must_use = "the clock runs again as soon as this is dropped"]
pub struct Paused {
    clock: Clock,
    for_person: bool,
}

/// What the clock of a running call asks of the sandbox.
pub(super) enum Due {
    /// The call has used up this timeout.
    Timeout(Duration),
    /// It waits for a person, and no longer counts as running.
    ReleasePermit(Released),
    /// It has its answer, and must count as running before it goes on.
    AcquirePermit,
}

/// Says that a call has no permit, until it is dropped.
pub(super) struct Released(Clock);

#[derive(Debug)]
struct Shared {
    timeout: Duration,
    state: Mutex<State>,
    changed: Notify,
}

// `Clock` and `Paused` were released as unwind safe, and `parking_lot::Mutex` is not.
impl RefUnwindSafe for Shared {}

#[derive(Debug)]
struct State {
    started: bool,
    pauses: usize,
    /// How many of those are for a person.
    asks: usize,
    /// How many of the calls that use this clock have released their permit.
    released: usize,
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
            asks: 0,
            released: 0,
            banked: Duration::ZERO,
            running_since: None,
            resumed_at: readings.monotonic.end(),
            wall: Player::new(readings.wall),
            monotonic: Player::new(readings.monotonic),
        };
        Self(Arc::new(Shared { timeout, state: Mutex::new(state), changed: Notify::new() }))
    }

    /// Stops the deadline, and the guest's monotonic clock, while a person is asked. Meanwhile the
    /// call does not count against the cap on calls that run at once. Pauses nest.
    pub fn pause(&self) -> Paused {
        self.begin_pause(true)
    }

    /// Stops them while the host works for the call, which still counts as running.
    pub fn pause_for_host(&self) -> Paused {
        self.begin_pause(false)
    }

    fn begin_pause(&self, for_person: bool) -> Paused {
        self.change(|state| {
            state.pauses += 1;
            state.asks += usize::from(for_person);
        });
        Paused { clock: self.clone(), for_person }
    }

    /// What the guest has been told so far, in this attempt and those that it replays.
    pub fn readings(&self) -> Readings {
        let state = self.0.state.lock();
        Readings { wall: state.wall.track().clone(), monotonic: state.monotonic.track().clone() }
    }

    pub(crate) fn start(&self) {
        self.change(|state| state.started = true);
    }

    pub(super) fn is_paused(&self) -> bool {
        self.0.state.lock().pauses > 0
    }

    /// Waits until nothing holds the clock still.
    pub(super) async fn unpaused(&self) {
        self.until_paused_is(false).await;
    }

    /// Waits until something does.
    #[cfg(unix)]
    pub(super) async fn paused(&self) {
        self.until_paused_is(true).await;
    }

    async fn until_paused_is(&self, wanted: bool) {
        loop {
            let changed = self.0.changed.notified();
            if self.is_paused() == wanted {
                return;
            }
            changed.await;
        }
    }

    /// What the guest's wall clock says now, in nanoseconds since 1970.
    pub(super) fn read_wall(&self) -> u64 {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.0.state.lock().wall.read(nanos(now))
    }

    /// What its monotonic clock says now, in nanoseconds.
    pub(super) fn read_monotonic(&self) -> u64 {
        let mut state = self.0.state.lock();
        let now = state.resumed_at.saturating_add(nanos(state.spent()));
        state.monotonic.read(now)
    }

    /// Waits until the call has just time enough left to report: a second, or a tenth of it all.
    pub(super) async fn nearly_out(&self) {
        self.until(self.0.timeout - (self.0.timeout / 10).min(Duration::from_secs(1))).await;
    }

    /// Waits until the call has no time left, and gives what it had.
    pub(crate) async fn out(&self) -> Duration {
        self.until(self.0.timeout).await;
        self.0.timeout
    }

    async fn until(&self, limit: Duration) {
        loop {
            self.unpaused().await;
            let left = limit.saturating_sub(self.0.state.lock().spent());
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(left).await;
        }
    }

    /// Waits until the sandbox has to act.
    pub(super) async fn next_due(&self, has_permit: bool) -> Due {
        loop {
            let changed = self.0.changed.notified();
            let (pauses, spent) = {
                let mut state = self.0.state.lock();
                match (has_permit, state.asks, state.pauses) {
                    (true, 1.., _) => {
                        state.released += 1;
                        return Due::ReleasePermit(Released(self.clone()));
                    }
                    (false, _, 0) => return Due::AcquirePermit,
                    _ => (state.pauses, state.spent()),
                }
            };
            let left = self.0.timeout.saturating_sub(spent);
            match pauses {
                1.. => changed.await,
                _ if left.is_zero() => return Due::Timeout(self.0.timeout),
                // Whether time ran out or the clock was paused, the next round finds out.
                _ => drop(tokio::time::timeout(left, changed).await),
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.state.lock();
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

impl Paused {
    /// Ends the pause. If a person was asked, it returns only once the call counts as running
    /// again, whereas a plain drop lets a request that was just approved leave before that.
    pub async fn resume(self) {
        let Clock(shared) = self.clock.clone();
        drop(self);
        loop {
            let changed = shared.changed.notified();
            if shared.state.lock().released == 0 {
                return;
            }
            changed.await;
        }
    }
}

impl Drop for Released {
    fn drop(&mut self) {
        self.0.change(|state| state.released -= 1);
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        self.clock.change(|state| {
            state.pauses -= 1;
            state.asks -= usize::from(self.for_person);
        });
    }
}

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
