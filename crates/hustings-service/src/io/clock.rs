//! The time on one node.

use std::fmt::Debug;
use std::time::Duration;

use hustings_proto::Time;
use tokio::time::Instant;

/// A monotonic clock. Leases are only as good as its rate.
pub(crate) trait Clock: Debug + Send + Sync {
    /// Never goes back.
    fn now(&self) -> Time;

    /// The wall clock, where the node has one that others share.
    fn since_2020(&self) -> Option<Duration> {
        None
    }

    /// When tokio's clock expects this one to read `moment`. Whoever wakes then reads this clock
    /// again, so the estimate bears on promptness alone.
    fn instant(&self, moment: Time) -> Instant {
        Instant::now() + (moment - self.now())
    }
}
