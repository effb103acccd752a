//! A rate limit on log lines about connections, so that remote callers cannot flood the log.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::sync::lock;

/// At most this many lines are logged in each period.
const LINES: u64 = 30;
const PERIOD: Duration = Duration::from_secs(60);

/// When the present period began, and how many lines were offered in it.
#[derive(Debug)]
pub(crate) struct Throttle(Mutex<(Instant, u64)>);

impl Default for Throttle {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), 0)))
    }
}

impl Throttle {
    /// Calls `log`, unless this period has had its lines.
    pub(crate) fn pass(&self, log: impl FnOnce()) {
        match self.count() {
            ..LINES => log(),
            LINES => tracing::warn!(
                "too many log lines about connections; leaving some out for a minute"
            ),
            _ => {}
        }
    }

    /// Returns how many lines came before this one.
    fn count(&self) -> u64 {
        let (began, lines) = &mut *lock(&self.0);
        if began.elapsed() >= PERIOD {
            (*began, *lines) = (Instant::now(), 0);
        }
        *lines += 1;
        *lines - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flood_is_cut_short_in_each_period() {
        let (throttle, mut logged) = (Throttle::default(), 0);
        for period in 1..=3 {
            (0..1000).for_each(|_| throttle.pass(|| logged += 1));
            assert_eq!(logged, period * LINES);
            tokio::time::advance(PERIOD).await;
        }
    }
}
