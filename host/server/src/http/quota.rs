//! What one token may use of this process: requests in a minute, and open streams.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::error::{ApiError, Code};

/// By the token's name. Only a valid token gets an entry.
#[derive(Default)]
pub(super) struct Quotas {
    rates: Mutex<HashMap<String, (u32, DefaultDirectRateLimiter)>>,
    streams: Mutex<HashMap<String, Arc<()>>>,
}

/// Counts as an open stream while it lives.
pub(super) struct StreamSlot {
    _share: Arc<()>,
}

impl Quotas {
    /// Counts a request.
    pub(super) fn request(&self, token: &str, per_minute: u32) -> Result<(), ApiError> {
        let quota = Quota::per_minute(NonZeroU32::new(per_minute).unwrap_or(NonZeroU32::MIN));
        let fresh = || (per_minute, RateLimiter::direct(quota));
        let mut rates = self.rates.lock();
        let rate = rates.entry(token.to_owned()).or_insert_with(fresh);
        if rate.0 != per_minute {
            *rate = fresh();
        }
        rate.1.check().map_err(|refusal| {
            let message = format!(
                "this token has made over {per_minute} requests in a minute; slow down, or raise \
                 `serve.requests_per_minute`"
            );
            let wait = refusal.wait_time_from(rate.1.clock().now());
            ApiError::new(Code::RateLimited, message).retry_after(wait)
        })
    }

    /// Opens one of a token's `most` streams.
    pub(super) fn stream(&self, token: &str, most: usize) -> Result<StreamSlot, ApiError> {
        let mut streams = self.streams.lock();
        let shares = streams.entry(token.to_owned()).or_default();
        if open(shares) < most {
            return Ok(StreamSlot { _share: Arc::clone(shares) });
        }
        let message =
            format!("this token has {most} streams open; close one, or raise `serve.max_streams`");
        Err(ApiError::new(Code::RateLimited, message).retry_after(Default::default()))
    }

    /// The open streams of all tokens.
    pub(super) fn open_streams(&self) -> usize {
        self.streams.lock().values().map(open).sum()
    }
}

fn open(shares: &Arc<()>) -> usize {
    Arc::strong_count(shares) - 1
}
