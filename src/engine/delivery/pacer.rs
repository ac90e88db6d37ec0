//! Keeps calls within the platforms' rate limits. Disposable calls may use half of each, so the other
//! half is always there for decisions and answers.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use threadgate_adapter::Budget;

use super::locked;

type Limiter = DefaultKeyedRateLimiter<String>;

#[derive(Default)]
pub struct Pacer {
    /// One for each pair of interval and burst.
    limiters: Mutex<HashMap<(Duration, NonZeroU32), Arc<Limiter>>>,
}

impl Pacer {
    /// Waits until a call may be made, and counts it.
    pub async fn admit(&self, budgets: Vec<Budget>) {
        for budget in budgets {
            let Some(limiter) = self.limiter(&budget) else { continue };
            while let Err(refusal) = limiter.check_key(&budget.key) {
                tokio::time::sleep(refusal.wait_time_from(limiter.clock().now())).await;
            }
        }
    }

    /// Waits for room in the disposable half. The call must still be admitted.
    pub async fn spare(&self, budgets: Vec<Budget>) {
        let halved = |Budget { key, interval, burst }| Budget {
            key: format!("spare {key}"),
            interval: interval * 2,
            burst: NonZeroU32::new(burst.get() / 2).unwrap_or(NonZeroU32::MIN),
        };
        self.admit(budgets.into_iter().map(halved).collect()).await;
    }

    pub fn forget_idle(&self) {
        for limiter in locked(&self.limiters).values() {
            limiter.retain_recent();
            limiter.shrink_to_fit();
        }
    }

    /// `None` for a budget with no limit.
    fn limiter(&self, budget: &Budget) -> Option<Arc<Limiter>> {
        let quota = Quota::with_period(budget.interval)?.allow_burst(budget.burst);
        let mut limiters = locked(&self.limiters);
        Some(
            limiters
                .entry((budget.interval, budget.burst))
                .or_insert_with(|| Arc::new(RateLimiter::keyed(quota)))
                .clone(),
        )
    }
}
