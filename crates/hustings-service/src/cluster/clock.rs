//! The clock of a node in one process.

use std::sync::Mutex;
use std::time::Duration;

use hustings_proto::Time;
use tokio::time::Instant;

use crate::io::Clock;
use crate::sync::lock;

/// Tokio's clock, which a test may pause, at a rate of its own.
#[derive(Debug)]
pub(super) struct DriftingClock(Mutex<Drift>);

/// The clock read `reading` when its rate was last set, `since`.
#[derive(Clone, Copy, Debug)]
struct Drift {
    since: Instant,
    reading: Time,
    rate: f64,
}

impl Drift {
    fn read(&self, instant: Instant) -> Time {
        let elapsed = instant - self.since;
        self.reading + if self.rate == 1.0 { elapsed } else { elapsed.mul_f64(self.rate) }
    }
}

impl DriftingClock {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Drift { since: Instant::now(), reading: Time::ZERO, rate: 1.0 }))
    }

    pub(super) fn set_rate(&self, rate: f64) {
        let mut drift = lock(&self.0);
        let since = Instant::now();
        *drift = Drift { since, reading: drift.read(since), rate };
    }
}

impl Clock for DriftingClock {
    fn now(&self) -> Time {
        lock(&self.0).read(Instant::now())
    }

    fn instant(&self, moment: Time) -> Instant {
        let Drift { since, reading, rate } = *lock(&self.0);
        let wait = moment - reading;
        // Rounding down would wake a task for ever at a moment that a paused clock never leaves.
        let rounding = Duration::from_micros(1);
        since + if rate == 1.0 { wait } else { wait.div_f64(rate) + rounding }
    }
}
