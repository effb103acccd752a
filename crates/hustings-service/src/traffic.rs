//! Counting messages.

use std::iter::Sum;
use std::ops::Sub;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hustings_proto::Purpose;

/// Numbers of messages, by what they were for. Subtract an earlier count to measure a span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic([u64; Purpose::COUNT]);

impl Traffic {
    /// Pings, and their answers.
    pub fn probes(self) -> u64 {
        self.0[Purpose::Probe as usize]
    }

    /// Steps of elections.
    pub fn elections(self) -> u64 {
        self.0[Purpose::Election as usize]
    }

    /// Requests to the voters and their votes, once for each hop.
    pub fn leases(self) -> u64 {
        self.0[Purpose::Lease as usize]
    }

    /// All that locks need.
    pub fn locks(self) -> u64 {
        self.0[Purpose::Lock as usize]
    }

    /// Taking, freeing and watching keys, once for each hop.
    pub fn keys(self) -> u64 {
        self.0[Purpose::Keys as usize]
    }

    /// Broadcasts, questions and replies.
    pub fn tree(self) -> u64 {
        self.0[Purpose::Tree as usize]
    }

    /// Messages of every kind.
    pub fn total(self) -> u64 {
        self.0.iter().sum()
    }

    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|purpose| combine(self.0[purpose], other.0[purpose])))
    }
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        self.zip(earlier, u64::saturating_sub)
    }
}

impl Sum for Traffic {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, next| sum.zip(next, u64::saturating_add))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Counters([AtomicU64; Purpose::COUNT]);

impl Counters {
    pub(crate) fn count(&self, purpose: Purpose) {
        self.0[purpose as usize].fetch_add(1, Relaxed);
    }

    pub(crate) fn read(&self) -> Traffic {
        Traffic(self.0.each_ref().map(|count| count.load(Relaxed)))
    }
}
