//! Roll calls, and the Paxos by which voters agree on their successors.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::configuration::{Configuration, Floor};
use crate::lease::QuorumId;
use crate::peer::{DiskId, Name, Peer};

/// Each Paxos message is about the configuration that comes `after` another, or the founding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MembershipMessage {
    /// Asks the nodes with these names to answer.
    RollCall {
        number: u64,
        names: BTreeSet<Name>,
    },
    Present {
        number: u64,
        presence: Presence,
    },
    Prepare {
        after: Option<QuorumId>,
        ballot: Ballot,
    },
    Promise {
        ballot: Ballot,
        disk: DiskId,
        accepted: Option<Proposal>,
    },
    Accept {
        after: Option<QuorumId>,
        proposal: Proposal,
    },
    Accepted {
        ballot: Ballot,
        disk: DiskId,
    },
    /// The acceptor has promised a ballot of this round.
    Outbid {
        ballot: Ballot,
        round: u64,
    },
}

/// A Paxos ballot. No two attempts share one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ballot {
    pub(crate) round: u64,
    pub(crate) proposer: Peer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Proposal {
    pub(crate) ballot: Ballot,
    pub(crate) value: Arc<Configuration>,
}

/// A node's answer to a roll call. All of it is on its disk by the time that it is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Presence {
    pub(crate) disk: Option<DiskId>,
    pub(crate) history: History,
    /// The highest tokens that it has granted or been told to stay above.
    pub(crate) highest: Floor,
    /// For how much longer its longest grant binds it.
    pub(crate) bound_for: Duration,
    /// The longest lease that it grants, or may have granted on a disk that is lost.
    pub(crate) longest_lease: Duration,
    /// The founders that its settings name, if any.
    pub(crate) founders: Arc<BTreeSet<Name>>,
    /// Its [`TokenClock`](crate::configuration::TokenClock).
    pub(crate) clock: u64,
}

/// What a node's disk knows of clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum History {
    /// Nothing, and it takes no part in a founding.
    Abstaining,
    /// Nothing, and what it may have granted in an earlier life can still be valid.
    Waiting,
    /// Nothing, and whatever it granted in an earlier life has run out.
    Empty,
    /// It has all its votes, from a release whose clusters had no identity.
    Inherited,
    /// It votes under this quorum.
    Voter(QuorumId),
}
