//! What passes between two neighbours.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::envelope::{Body, Envelope};
use crate::configuration::Configuration;
use crate::locks::LockMessage;
use crate::peer::{DiskId, Name, Peer};
use crate::rank::Rank;

/// What one machine sends to a neighbour's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message(pub(crate) LinkMessage);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LinkMessage {
    /// The first message on every link, sent again with each new configuration.
    Hello(Box<Hello>),
    /// Asks whether the neighbour's machine, and not just its link, is alive.
    Ping,
    Pong,
    /// The sender's rank, when the link opens and whenever it changes.
    Rank(Rank),
    /// Asks a stronger neighbour to begin an epoch later than this one.
    CallElection {
        epoch: u64,
    },
    /// A step of one epoch's election, in the wave of the node with this rank.
    Election {
        epoch: u64,
        rank: Rank,
        wave: Wave,
    },
    /// On its way to nodes that need not be neighbours.
    Routed(Box<Envelope>),
    Lock(LockMessage),
    /// On its way along the tree of `epoch`.
    Broadcast {
        epoch: u64,
        from: Name,
        payload: Bytes,
    },
    /// Likewise; its asker waits for at most `timeout`.
    Question {
        epoch: u64,
        id: GatherId,
        payload: Bytes,
        timeout: Duration,
    },
    /// From a branch of the tree, and whether they are its last.
    Replies {
        id: GatherId,
        replies: Vec<(Name, Bytes)>,
        last: bool,
    },
}

/// What decides whether two nodes belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hello {
    pub(crate) configuration: Option<Arc<Configuration>>,
    /// With whom it would found a cluster, while it has none.
    pub(crate) founders: BTreeSet<Name>,
    pub(crate) disk: Option<DiskId>,
    pub(crate) rejoin: bool,
    pub(crate) is_client: bool,
}

/// The messages of echo with extinction, with the nodes that the wave has met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Wave {
    Explore,
    Echo { subtree: Vec<Member> },
    Announce { members: Arc<[Member]> },
}

/// A node that an election has reached.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Member {
    pub(crate) peer: Peer,
    pub(crate) disk: Option<DiskId>,
    /// The founders that its settings name, if any.
    pub(crate) founders: Arc<BTreeSet<Name>>,
    /// Whether it started as one of those, with a disk that had no cluster.
    pub(crate) may_found: bool,
}

/// One gather among all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GatherId {
    /// The node that asks.
    pub asker: Peer,
    pub(crate) number: u64,
}

/// What a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Greetings, pings and their answers.
    Probe,
    /// Choosing a candidate and a tree.
    Election,
    /// Requests to the voters and their votes, on leases and on membership.
    Lease,
    /// Sharing resources.
    Lock,
    /// Taking, freeing and watching keys. What is lost of these is sent again.
    Keys,
    /// Users' payloads along the tree.
    Tree,
}

impl Purpose {
    /// How many purposes there are.
    pub const COUNT: usize = Self::Tree as usize + 1;
}

impl Message {
    /// What it is for.
    pub fn purpose(&self) -> Purpose {
        use LinkMessage::*;
        match &self.0 {
            Hello(_) | Ping | Pong => Purpose::Probe,
            Rank(_) | CallElection { .. } | Election { .. } => Purpose::Election,
            Routed(envelope) if matches!(envelope.body, Body::Keys(_)) => Purpose::Keys,
            Routed(_) => Purpose::Lease,
            Lock(_) => Purpose::Lock,
            Broadcast { .. } | Question { .. } | Replies { .. } => Purpose::Tree,
        }
    }
}
