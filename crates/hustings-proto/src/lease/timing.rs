//! How long a lease lasts, for each side.

use std::time::Duration;

use crate::time::nanos;

/// How long a lease is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timing {
    /// The nominal length.
    pub lease: Duration,
    /// Clocks may run fast or slow by at most this much in each `lease`.
    pub margin: Duration,
}

impl Timing {
    /// The shortest lease.
    pub const MIN_LEASE: Duration = Duration::from_millis(20);
    /// The longest lease.
    pub const MAX_LEASE: Duration = Duration::from_secs(3600);

    /// The timing of `lease`, if that is within the limits and at least four times the `margin`.
    pub fn new(lease: Duration, margin: Duration) -> Option<Self> {
        let fits = (Self::MIN_LEASE..=Self::MAX_LEASE).contains(&lease) && margin <= lease / 4;
        fits.then_some(Self { lease, margin })
    }

    /// For how long a lease of this length can bind a voter, whatever its margin.
    pub fn longest_binding(lease: Duration) -> Duration {
        lease.saturating_add(lease / 4)
    }

    /// For how long voters are asked to be bound.
    pub fn binding(self) -> Duration {
        self.lease + self.margin
    }

    /// For how long a holder may rely on a grant, from when it asked.
    pub(crate) fn validity(self) -> Duration {
        self.lease - self.margin
    }

    /// For how long this node may rely on what another promises for `span` of its own clock.
    pub fn trusted(self, span: Duration) -> Duration {
        let share = u128::from(nanos(span)) * self.validity().as_nanos();
        Duration::from_nanos((share / self.binding().as_nanos()) as u64)
    }

    /// A lease of another length, with the same allowance for the rate of clocks.
    pub fn with_lease(self, lease: Duration) -> Self {
        let margin = self.margin.as_nanos() * lease.as_nanos() / self.lease.as_nanos();
        Self { lease, margin: Duration::from_nanos(margin as u64) }
    }
}
