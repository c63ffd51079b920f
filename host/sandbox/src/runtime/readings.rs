//! A bounded record of what a guest's clocks said.
//!
//! A guest may read a clock millions of times. So the more readings it takes, the coarser the clock
//! becomes, and equal readings are stored as one run.

use serde::{Deserialize, Serialize};

/// The first this many runs are exact. Each further batch doubles the step, from a millisecond.
const RUNS_PER_STEP: usize = 128;
/// Enough for a minute of reading without a break. Later readings are true, but not recorded.
const MAX_RUNS: usize = 10 * RUNS_PER_STEP;
const MILLISECOND: u64 = 1_000_000;

/// What a call's clocks told the guest, for [`Clock::replaying`](super::Clock::replaying).
/// Under 64 KiB as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Readings {
    pub(super) wall: Track,
    pub(super) monotonic: Track,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Track(Vec<Run>);

/// The nanoseconds by which the clock moved, and how many readings then saw that time.
type Run = (u64, u64);

impl Track {
    /// The last reading.
    pub(super) fn end(&self) -> u64 {
        self.0.iter().fold(0, |time, &(advance, _)| time.saturating_add(advance))
    }
}

/// Plays a track to its end, then extends it.
#[derive(Debug)]
pub(super) struct Player {
    track: Track,
    /// How many runs have been begun.
    position: usize,
    /// Readings left in the run that is being replayed.
    repeats: u64,
    time: u64,
}

impl Player {
    pub(super) fn new(track: Track) -> Self {
        Self { track, position: 0, repeats: 0, time: 0 }
    }

    pub(super) fn track(&self) -> &Track {
        &self.track
    }

    /// The time to tell the guest when it is really `now`. Never less than the one before.
    pub(super) fn read(&mut self, now: u64) -> u64 {
        if self.repeats > 0 {
            self.repeats -= 1;
        } else if let Some(&(advance, count)) = self.track.0.get(self.position) {
            self.position += 1;
            self.repeats = count.saturating_sub(1);
            self.time = self.time.saturating_add(advance);
        } else if self.position < MAX_RUNS {
            self.record(now.saturating_sub(self.time));
        } else {
            self.time = self.time.max(now);
        }
        self.time
    }

    fn record(&mut self, advance: u64) {
        let step = match self.position / RUNS_PER_STEP {
            0 => 1,
            batch => MILLISECOND << (batch - 1),
        };
        match self.track.0.last_mut() {
            Some((_, count)) if advance < step => *count = count.saturating_add(1),
            _ => {
                self.track.0.push((advance, 1));
                self.position += 1;
                self.time += advance;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(player: &mut Player, times: impl Iterator<Item = u64>) -> Vec<u64> {
        times.map(|now| player.read(now)).collect()
    }

    #[test]
    fn a_minute_of_constant_reading_replays_exactly() {
        let mut first = Player::new(Track::default());
        let told = read_all(&mut first, (0..60_000).map(|tick| tick * MILLISECOND));
        let mut second = Player::new(first.track().clone());
        assert_eq!(read_all(&mut second, (0..60_000).map(|_| u64::MAX)), told);
    }

    #[test]
    fn the_record_stays_small_and_time_goes_on_past_its_end() {
        let mut player = Player::new(Track::default());
        let told = read_all(&mut player, (0..100_000).map(|tick| tick * 9_999 * MILLISECOND));
        assert_eq!(told.last(), Some(&(99_999 * 9_999 * MILLISECOND)));
        let readings = Readings { wall: player.track().clone(), monotonic: player.track().clone() };
        assert!(serde_json::to_vec(&readings).unwrap().len() < 64 * 1024);
    }

    #[test]
    fn time_does_not_run_backwards_after_a_replay() {
        let mut player = Player::new(Track(vec![(100, 2), (50, 1)]));
        assert_eq!(read_all(&mut player, [1, 2, 3, 4, 200].into_iter()), [100, 100, 150, 150, 200]);
    }
}
