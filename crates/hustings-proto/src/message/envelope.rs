//! Envelopes: messages that are relayed over several links. They may be lost, repeated or
//! reordered.

use std::time::Duration;

use bytes::Bytes;

use super::keys::KeyMessage;
use super::membership::MembershipMessage;
use crate::lease::{Answer, Request};
use crate::peer::{Name, Peer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Envelope {
    pub(crate) from: Peer,
    /// Each run of a node numbers what it sends, which ends a flood and tells the newer route.
    pub(crate) number: u64,
    pub(crate) delivery: Delivery,
    pub(crate) body: Body,
}

/// Who gets an envelope, and by which links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// Every node, at one message each while there is a tree.
    Tree,
    /// By every link, and so past frozen nodes and unfinished elections.
    Flood {
        /// It is for the node of this name alone.
        only: Option<Name>,
        /// An earlier one went unanswered, so each link that this takes is put to the test.
        retry: bool,
    },
    /// One run of one node, by the way that its own envelopes came.
    Route { to: Peer, hops: u16 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    /// With the value that the leader advertises, if it renews the leadership.
    Request(Request, Bytes),
    Answer(Answer),
    /// The sender leads by the grant of a store, for at most `lasts`.
    Leading {
        token: u64,
        lasts: Duration,
        value: Bytes,
    },
    /// It no longer does.
    Resigned {
        token: u64,
    },
    /// The sender is about to give up the leadership, and wants this node to have it.
    Nominate(Name),
    Membership(MembershipMessage),
    Keys(KeyMessage),
}
