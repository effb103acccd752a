//! What neighbours send to each other.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::lease::{Answer, Request};
use crate::locks::LockMessage;
use crate::machine::Rank;
use crate::peer::{Name, Peer};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Message {
    /// Asks whether the neighbour's machine, and not just its link, is alive.
    Ping,
    Pong,
    /// A step of one epoch's election, in the wave of the node with this rank.
    Election {
        epoch: u64,
        rank: Rank,
        wave: Wave,
    },
    /// On its way to every node. Each run of a node numbers its requests, which ends a flood.
    Request {
        number: u64,
        request: Request,
    },
    /// On its way back, from the voter with this index.
    Answer {
        to: Peer,
        voter: usize,
        answer: Answer,
        hops: u16,
    },
    Lock(LockMessage),
    /// On its way along the tree of `epoch`.
    Broadcast {
        epoch: u64,
        from: Name,
        payload: Bytes,
    },
    /// Likewise; its asker waits for so long.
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

/// The messages of echo with extinction, with the nodes that the wave has met.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Wave {
    Explore,
    Echo { subtree: Vec<Peer> },
    Announce { members: Arc<[Peer]> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct GatherId {
    pub(crate) asker: Peer,
    pub(crate) number: u64,
}

/// What a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Probe,
    Election,
    Lease,
    Lock,
    /// Carries users' payloads. A crowded link sheds these, and no others.
    Tree,
}

impl Message {
    pub(crate) fn purpose(&self) -> Purpose {
        match self {
            Self::Ping | Self::Pong => Purpose::Probe,
            Self::Election { .. } => Purpose::Election,
            Self::Request { .. } | Self::Answer { .. } => Purpose::Lease,
            Self::Lock(_) => Purpose::Lock,
            Self::Broadcast { .. } | Self::Question { .. } | Self::Replies { .. } => Purpose::Tree,
        }
    }
}

impl Purpose {
    pub(crate) const COUNT: usize = Self::Tree as usize + 1;
}
