//! The clock of the host system.

use std::time::{Duration, SystemTime};

use hustings_proto::Time;

use crate::error::Error;
use crate::io::Clock;

/// From 1970 to 2020.
const EPOCH_2020: Duration = Duration::from_secs(1_577_836_800);

/// Runs on while the machine is suspended, where the platform has such a clock. With one that stood
/// still, a leader would wake and trust a lease that the voters saw run out long ago.
#[derive(Debug)]
pub(super) struct SystemClock {
    started: Duration,
}

impl SystemClock {
    pub(super) fn new() -> Self {
        Self { started: read() }
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Time::ZERO + read().saturating_sub(self.started)
    }

    fn since_2020(&self) -> Option<Duration> {
        since_2020().ok()
    }
}

/// The wall clock, which gives tokens a floor and decides nothing else.
pub(super) fn since_2020() -> Result<Duration, Error> {
    SystemTime::now()
        .duration_since(SystemTime::UNIX_EPOCH + EPOCH_2020)
        .or(Err(Error::BadWallClock))
}

#[cfg(unix)]
fn read() -> Duration {
    use rustix::time::{ClockId, clock_gettime};

    #[cfg(any(target_os = "linux", target_os = "android", target_os = "openbsd"))]
    const CLOCK: ClockId = ClockId::Boottime;
    // On Apple's systems this counts sleep, unlike the clock behind `Instant`.
    #[cfg(not(any(target_os = "linux", target_os = "android", target_os = "openbsd")))]
    const CLOCK: ClockId = ClockId::Monotonic;

    let reading = clock_gettime(CLOCK);
    Duration::new(reading.tv_sec as u64, reading.tv_nsec as u32)
}

#[cfg(not(unix))]
fn read() -> Duration {
    use std::{sync::LazyLock, time::Instant};

    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    FIRST.elapsed()
}
