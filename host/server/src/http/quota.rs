//! What one token, or one address without a token, may use of this process.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::error::{ApiError, Code};

/// How many addresses are counted at once. Past that, the count begins anew.
const MAX_STRANGERS: usize = 10_000;

/// A limiter, and the requests a minute that it was made for.
type Rate = (u32, DefaultDirectRateLimiter);

/// By the token's name. Only a valid token gets an entry.
#[derive(Default)]
pub(super) struct Quotas {
    rates: Mutex<HashMap<String, Rate>>,
    streams: Mutex<HashMap<String, Arc<()>>>,
    /// The requests without a valid token.
    strangers: Mutex<HashMap<IpAddr, Rate>>,
}

/// Counts as an open stream while it lives.
pub(super) struct StreamSlot {
    _share: Arc<()>,
}

impl Quotas {
    /// Counts a request.
    pub(super) fn request(&self, token: &str, per_minute: u32) -> Result<(), ApiError> {
        count(&mut self.rates.lock(), token.to_owned(), per_minute).map_err(|wait| {
            let message = format!(
                "this token has made over {per_minute} requests in a minute; slow down, or raise \
                 `serve.requests_per_minute`"
            );
            ApiError::new(Code::RateLimited, message).retry_after(wait)
        })
    }

    /// Counts a request that has no valid token. One that has is served, whatever its address.
    pub(super) fn stranger(&self, address: IpAddr, per_minute: u32) -> Result<(), ApiError> {
        // One machine may have a whole IPv6 subnet.
        let address = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut strangers = self.strangers.lock();
        if strangers.len() >= MAX_STRANGERS {
            strangers.clear();
        }
        count(&mut strangers, address, per_minute).map_err(|wait| {
            let message = format!(
                "this address has made over {per_minute} requests without a valid token in a minute; send one from `paddock tokens create`"
            );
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

/// Counts a request of `who`. The error is how long they have to wait.
fn count<K: Eq + Hash>(
    rates: &mut HashMap<K, Rate>,
    who: K,
    per_minute: u32,
) -> Result<(), Duration> {
    let quota = Quota::per_minute(NonZeroU32::new(per_minute).unwrap_or(NonZeroU32::MIN));
    let fresh = || (per_minute, RateLimiter::direct(quota));
    let rate = rates.entry(who).or_insert_with(fresh);
    if rate.0 != per_minute {
        *rate = fresh();
    }
    rate.1.check().map_err(|refusal| refusal.wait_time_from(rate.1.clock().now()))
}

fn open(shares: &Arc<()>) -> usize {
    Arc::strong_count(shares) - 1
}
