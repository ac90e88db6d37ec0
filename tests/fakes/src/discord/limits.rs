//! Rate limits: fifty calls a second in all, and in a channel five posts or edits, then one a second.

use std::collections::HashMap;
use std::time::{Duration, Instant};

/// Calls that a client spaced rightly can still arrive bunched.
const JITTER: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Limit {
    pub burst: u32,
    interval: Duration,
}

pub const GLOBAL: Limit = Limit { burst: 50, interval: Duration::from_millis(20) };
pub const MESSAGES: Limit = Limit { burst: 5, interval: Duration::from_secs(1) };

/// When each bucket is full again.
#[derive(Default)]
pub struct Limits(HashMap<String, Instant>);

pub struct Allowance {
    pub remaining: u128,
    /// Until one more call is allowed.
    pub reset_after: Duration,
}

impl Limits {
    /// Counts a call, or says how long it should have waited.
    pub fn take(&mut self, bucket: String, limit: Limit) -> Result<Allowance, Duration> {
        let now = Instant::now();
        let full = self.0.entry(bucket).or_insert(now);
        let owed = full.saturating_duration_since(now) + limit.interval;
        let capacity = limit.interval * limit.burst + JITTER;
        let left = capacity.checked_sub(owed).ok_or_else(|| owed - capacity)?;
        *full = now + owed;
        let remaining = left.as_nanos() / limit.interval.as_nanos();
        let reset_after = if remaining == 0 { limit.interval - left } else { limit.interval };
        Ok(Allowance { remaining, reset_after })
    }
}
