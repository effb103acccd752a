//! What goes into the node machine, and what comes out.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use super::Record;
use crate::lease::{Answer, Request};
use crate::locks::Resource;
use crate::message::{GatherId, Message};
use crate::peer::{LinkId, Name, Peer};
use crate::time::Time;

#[derive(Debug)]
pub(crate) enum Input {
    /// A link has opened. It replaces any other to a node of the same name.
    LinkUp(LinkId, Peer),
    LinkDown(LinkId),
    Message(LinkId, Message),
    /// The record of this version is durable. Versions may be skipped.
    Stored(u64),
    /// The outside authority has answered.
    Ruling(Answer),
    /// The user wants to lead. This and `Resign` take turns.
    Campaign,
    /// The user's campaign, and any work that it led to, is over.
    Resign,
    /// The user wants these resources, and is only `trying` if it would not wait for their holders.
    /// This and `Unlock` take turns.
    Lock {
        resources: Vec<Resource>,
        trying: bool,
    },
    /// The user's wish for resources, or its use of them, is over.
    Unlock,
    /// Goes nowhere unless the node has a [`tree`](super::Machine::tree).
    Broadcast(Bytes),
    /// Likewise.
    Gather {
        number: u64,
        payload: Bytes,
        ends: Time,
    },
    /// The user has answered a question, or never will.
    Reply(GatherId, Option<Bytes>),
    Shutdown,
}

/// Effects must be carried out in order.
#[derive(Debug)]
pub(crate) enum Effect {
    Send(LinkId, Message),
    /// Close this link, which the machine has forgotten.
    Close(LinkId),
    /// Make this record durable in place of the last, then say so with [`Input::Stored`].
    Store {
        version: u64,
        record: Record,
    },
    /// Put this to the outside authority.
    Consult(Request),
    /// The [`snapshot`](super::Machine::snapshot) may have changed.
    Changed,
    Tell(Notice),
    /// The shutdown is complete.
    Stopped,
}

/// What the user should know.
#[derive(Debug)]
pub(crate) enum Notice {
    Term(Term),
    /// The resources are granted, or this sharer stands in the way of a try.
    Lock(Result<(), Name>),
    Broadcast {
        from: Name,
        payload: Bytes,
    },
    /// To be answered with [`Input::Reply`].
    Question(GatherId, Bytes),
    Gathered {
        number: u64,
        replies: Vec<(Name, Bytes)>,
    },
}

impl From<Term> for Effect {
    fn from(term: Term) -> Self {
        Self::Tell(Notice::Term(term))
    }
}

/// The course of this node's own leadership.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Term {
    Began {
        token: u64,
        until: Time,
    },
    Extended {
        until: Time,
        took: Duration,
    },
    /// The work should stop. The lease is kept while it does, for the grace period at most.
    Recalled(Loss),
    /// The lease is gone. This comes before any release that would let another node lead.
    Ended(Loss),
}

/// Why a node's leadership ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Loss {
    /// The lease could not be renewed in time.
    Expired,
    /// The guard was dropped.
    Resigned,
    /// A node of higher priority wants to lead.
    Preempted,
    /// The node is shutting down, or has stopped.
    Stopped,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Expired => "the lease could not be renewed",
            Self::Resigned => "it resigned",
            Self::Preempted => "a node of higher priority takes over",
            Self::Stopped => "the node is stopping",
        })
    }
}
