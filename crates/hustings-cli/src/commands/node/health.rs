//! `--health-check`: finding out whether the job still works, or hangs.

use std::time::Duration;

use anyhow::ensure;
use tokio::time::{Instant, sleep_until};

/// A job has failed when this many checks in a row have.
const FAILURES: u32 = 3;
const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);
const MIN_INTERVAL: Duration = Duration::from_millis(10);

/// A shell command that succeeds while the job works.
pub(crate) struct HealthCheck {
    script: String,
    /// The time between two checks, which is also how long each may take.
    interval: Duration,
}

impl HealthCheck {
    pub(super) fn new(script: String, interval: Option<Duration>) -> anyhow::Result<Self> {
        let interval = interval.unwrap_or(DEFAULT_INTERVAL);
        ensure!(
            interval >= MIN_INTERVAL,
            "the interval is too short for a health check to finish; give `--health-interval` at \
             least {MIN_INTERVAL:?}"
        );
        Ok(Self { script, interval })
    }
}

/// The checks of one run. The first comes an interval after its start.
pub(super) struct Health<'a> {
    check: Option<&'a HealthCheck>,
    last: Instant,
    /// How many have begun since one last passed.
    open: u32,
}

impl<'a> Health<'a> {
    pub(super) fn new(check: Option<&'a HealthCheck>) -> Self {
        Self { check, last: Instant::now(), open: 0 }
    }

    /// Waits until a check is due, and gives its script, or `None` if too many have failed.
    pub(super) async fn next(&mut self) -> Option<&'a str> {
        let due =
            self.check.and_then(|check| Some((check, self.last.checked_add(check.interval)?)));
        let Some((check, due)) = due else { return std::future::pending().await };
        sleep_until(due).await;
        (self.last, self.open) = (Instant::now(), self.open + 1);
        (self.open <= FAILURES).then_some(&check.script)
    }

    pub(super) fn pass(&mut self) {
        self.open = 0;
    }
}
