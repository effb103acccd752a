//! The quorum lease: a [`Holder`] leads while a majority of [`Voter`]s are bound to it.
//!
//! The two machines assume nothing of the network. Requests and answers may be lost, repeated and
//! reordered, and either side may restart.
//!
//! ```text
//! holder   asks ├──────────── lease − margin ────────────┤ stops leading
//!                ╲          ╱
//! voter    hears  ├─ syncs ┴──────────── lease + margin ─────────┤ may back another
//! ```
//!
//! The holder counts from before it asked and the voter from when it heard, so no delay can make
//! the holder's span outlast the voter's. The margins absorb the difference between their clocks.

#[cfg(test)]
mod exhaustive;
pub(crate) mod flaw;
mod holder;
#[cfg(test)]
mod tests;
mod voter;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use holder::{Holder, Step};
pub(crate) use voter::{Ballot, Voter};

use crate::peer::Peer;
use crate::time::{Time, nanos};

/// How long a node's leases are. They are fixed for as long as it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Terms {
    pub(crate) lease: Duration,
    /// Clocks may run fast or slow by `margin` in each `lease`.
    pub(crate) margin: Duration,
}

impl Terms {
    /// For how long voters are asked to be bound.
    pub(crate) fn binding(self) -> Duration {
        self.lease + self.margin
    }

    /// These terms with the lease rounded up, and the same allowance for the rate of clocks.
    #[cfg(feature = "etcd")]
    pub(crate) fn in_whole_seconds(self) -> Self {
        let lease = Duration::from_secs_f64(self.lease.as_secs_f64().ceil());
        Self { lease, margin: self.margin.mul_f64(lease.div_duration_f64(self.lease)) }
    }

    /// For how long a holder may rely on a grant that binds for `lasts`.
    fn trusted(self, lasts: Duration) -> Duration {
        let share = u128::from(nanos(lasts)) * (self.lease - self.margin).as_nanos();
        Duration::from_nanos((share / self.binding().as_nanos()) as u64)
    }
}

/// What is asked of the voters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) kind: Kind,
    pub(crate) holder: Peer,
    pub(crate) token: u64,
    /// For how long a grant would bind the voter.
    pub(crate) lasts: Duration,
    /// When it was asked, by the asker's clock. Voters only hand it back.
    pub(crate) asked: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Kind {
    Acquire,
    Renew {
        /// The renewal before this one has found no majority yet.
        retry: bool,
    },
    /// Has no answer.
    Release,
    /// A voter that lost its data asks for the highest token granted.
    Survey,
}

impl Request {
    /// The answer that gives `verdict` on this request.
    pub(crate) fn answer(&self, verdict: Verdict) -> Answer {
        Answer { kind: self.kind, token: self.token, asked: self.asked, verdict }
    }
}

/// A verdict, with the request that it answers. It must reach only the run of a node that asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Answer {
    kind: Kind,
    token: u64,
    asked: Time,
    verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Verdict {
    /// A voter grants just what was asked. A sole outside authority may choose both figures.
    Granted { token: u64, lasts: Duration },
    Refused {
        /// The highest token ever granted.
        highest: u64,
        /// How soon another holder's grant runs out; zero if only the token was too low.
        wait: Duration,
    },
}

/// How many of `voters` make a majority.
pub(crate) fn majority(voters: usize) -> usize {
    voters / 2 + 1
}
