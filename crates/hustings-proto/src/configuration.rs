//! What all nodes of a cluster agree on: its identity, its voters, and the floor above which its
//! fencing tokens lie.

use std::time::Duration;

use crate::lease::{Quorum, Slot, TOKEN_BLOCK};
use crate::peer::{DiskId, Name};
use crate::time::Time;

/// The highest floor that a cluster may be given. It leaves tokens room to rise for years and
/// stay below 2^53, where JSON's numbers stop being exact.
pub const MAX_TOKEN_FLOOR: u64 = (1 << 53) - (1 << 49);

/// One link in a cluster's chain of configurations. Each is a fact once any node knows it, so nodes
/// pass them on freely.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Configuration {
    pub(crate) quorum: Quorum,
    pub(crate) floor: Floor,
    /// The [`TokenClock`] at the founding, which tells the younger of two clusters.
    pub(crate) founded: u64,
    /// The clusters that this one was recovered from, the latest first.
    pub(crate) succeeds: Vec<u64>,
}

impl Configuration {
    pub(crate) fn cluster(&self) -> u64 {
        self.quorum.id.cluster
    }

    /// Whether `name` is a voter's, and every set that has it records some disk other than this.
    pub(crate) fn has_other_disk(&self, name: &Name, disk: Option<DiskId>) -> bool {
        let mut recorded = self.quorum.sets().filter_map(|set| set.get(name)).peekable();
        recorded.peek().is_some() && recorded.all(|other| other.is_some() && other != disk)
    }
}

/// New leases need tokens above these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Floor {
    /// For the leader and for sessions.
    pub(crate) lease: u64,
    /// Apart, since the unused end of a block would push the leader's tokens ahead of the clock.
    pub(crate) arbiter: u64,
}

impl Floor {
    pub(crate) fn at(token: u64) -> Self {
        Self { lease: token, arbiter: token }
    }

    pub(crate) fn of(self, slot: &Slot) -> u64 {
        if *slot == Slot::Arbiter { self.arbiter } else { self.lease }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self { lease: self.lease.max(other.lease), arbiter: self.arbiter.max(other.arbiter) }
    }
}

/// The wall clock as a token: the seconds since 2020, times 2^21.
///
/// No cluster uses tokens up faster than this rises. So a term that starts from it has a token above
/// all earlier ones, even if every disk that knew of those is lost or restored from a backup. It never
/// decides who leads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TokenClock {
    started: Time,
    since_2020: Duration,
}

impl TokenClock {
    pub(crate) fn new(now: Time, since_2020: Duration) -> Self {
        Self { started: now, since_2020 }
    }

    pub(crate) fn read(self, now: Time) -> u64 {
        let nanos = self.since_2020.saturating_add(now - self.started).as_nanos();
        let token = nanos * u128::from(TOKEN_BLOCK) / 1_000_000_000;
        token.min(MAX_TOKEN_FLOOR.into()) as u64
    }

    /// When it will read at least `token`.
    pub(crate) fn reaches(self, token: u64) -> Time {
        let nanos = (u128::from(token) * 1_000_000_000).div_ceil(TOKEN_BLOCK.into());
        let since_2020 = Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX));
        self.started + since_2020.saturating_sub(self.since_2020)
    }
}
