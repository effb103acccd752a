//! What sessions and the arbiter tell each other.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::declaration::Declaration;
use crate::lease::{QuorumId, VoterId};
use crate::limit::Limit;
use crate::peer::{CallId, Name};
use crate::time::Time;

/// The name of a key: any text.
pub type Key = Arc<str>;

/// One holder of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyInfo {
    /// The node.
    pub holder: Name,
    /// The fencing token of its grant.
    pub token: u64,
    /// What it has put with the key.
    pub value: Bytes,
    /// How many calls wait for the key.
    pub waiters: u32,
}

/// A limit that a call would have passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyLimit {
    /// [`CALLS_PER_NODE`](Self::CALLS_PER_NODE).
    #[error("a node can hold or await at most {} keys; free some", Self::CALLS_PER_NODE)]
    Node,
    /// [`CALLS_IN_ALL`](Self::CALLS_IN_ALL).
    #[error("a cluster can hold or await at most {} keys; free some", Self::CALLS_IN_ALL)]
    Cluster,
    /// [`WAITERS`](Self::WAITERS).
    #[error("at most {} calls can share or wait for one key; try again later", Self::WAITERS)]
    Waiters,
    /// [`WATCHES_PER_NODE`](Self::WATCHES_PER_NODE).
    #[error("a node can have at most {} watches; use shorter prefixes", Self::WATCHES_PER_NODE)]
    Watches,
    /// The keys that the node has declared.
    #[error("this node has declared which keys it takes, and that is not one; declare it too")]
    Undeclared,
}

impl KeyLimit {
    /// The most keys that one node holds or waits for.
    pub const CALLS_PER_NODE: usize = 200_000;
    /// The most that all nodes do together.
    pub const CALLS_IN_ALL: usize = 1_000_000;
    /// The most calls for one key, beside its first holder.
    pub const WAITERS: usize = 10_000;
    /// The most watches of one node.
    pub const WATCHES_PER_NODE: usize = 1024;
}

/// A `term` is the token of an arbiter's lease, and a `session` that of a session's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum KeyMessage {
    /// A new arbiter asks the voters which sessions they have backed.
    ListSessions {
        quorum: QuorumId,
        asked: Time,
    },
    Sessions {
        quorum: QuorumId,
        asked: Time,
        voter: VoterId,
        /// The list has every slot that the voter was bound in during this last span.
        covers: Duration,
        slots: Vec<Listed>,
    },
    /// The arbiter asks a session to report, and from then on to send it its calls.
    Attach {
        term: u64,
        /// An arbiter of an older release takes every claim for a plain one.
        knows_limits: bool,
    },
    ToArbiter {
        term: u64,
        session: u64,
        segment: Segment<ToArbiter>,
    },
    ToSession {
        term: u64,
        session: u64,
        segment: Segment<ToSession>,
    },
}

/// The slot of a session, as one voter knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listed {
    pub(crate) node: Name,
    /// For how much longer it binds the voter.
    pub(crate) bound_for: Duration,
    pub(crate) keys: Declaration,
}

/// A piece of the ordered stream between one session and one term of an arbiter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Segment<T> {
    /// How many items came before these.
    pub(crate) first: u64,
    /// How many items the sender has had from the other end.
    pub(crate) received: u64,
    /// Whether it should be acknowledged at once.
    pub(crate) is_urgent: bool,
    pub(crate) items: Vec<T>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ToArbiter {
    /// Part of the report with which a stream begins: an earlier arbiter granted this.
    Holds {
        call: CallId,
        key: Key,
        value: Bytes,
        limit: Limit,
        token: u64,
    },
    /// The report is complete.
    Reported,
    Acquire {
        call: CallId,
        key: Key,
        value: Bytes,
        limit: Limit,
        wait: bool,
    },
    Watch {
        call: CallId,
        prefix: Key,
    },
    /// Frees the call's key, takes it out of the queue, or ends its watch.
    End {
        call: CallId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ToSession {
    Granted {
        call: CallId,
        token: u64,
    },
    Busy {
        call: CallId,
        holder: Name,
    },
    Refused {
        call: CallId,
        limit: KeyLimit,
    },
    /// A key under the call's prefix is now so held, or free. Each holder has an item of its own, since
    /// together they might not fit in a message.
    Changed {
        call: CallId,
        key: Key,
        info: Option<KeyInfo>,
        /// Whether the next item is another holder of this key.
        has_more: bool,
    },
    /// The watch has been told of every change so far.
    UpToDate {
        call: CallId,
    },
}

/// Roughly how many bytes an item takes, for flow control.
pub(crate) trait Weight {
    fn weight(&self) -> usize;
}

const OVERHEAD: usize = 32;

impl Weight for ToArbiter {
    fn weight(&self) -> usize {
        OVERHEAD
            + match self {
                Self::Holds { key, value, .. } | Self::Acquire { key, value, .. } => {
                    key.len() + value.len()
                }
                Self::Watch { prefix, .. } => prefix.len(),
                Self::Reported | Self::End { .. } => 0,
            }
    }
}

impl Weight for ToSession {
    fn weight(&self) -> usize {
        OVERHEAD
            + match self {
                Self::Changed { key, info, .. } => {
                    key.len() + info.as_ref().map_or(0, |info| info.holder.len() + info.value.len())
                }
                Self::Busy { holder, .. } => holder.len(),
                Self::Granted { .. } | Self::Refused { .. } | Self::UpToDate { .. } => 0,
            }
    }
}
