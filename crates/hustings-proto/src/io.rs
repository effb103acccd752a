//! What goes into the machine, and what comes out.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use crate::locks::Resource;
use crate::message::{GatherId, Key, KeyInfo, KeyLimit, Message};
use crate::peer::{CallId, LinkId, Name, Peer};
use crate::record::Record;
use crate::status::Hazard;
use crate::time::Time;

/// What has happened to a node.
#[derive(Debug)]
pub enum Input {
    /// A link has opened. It replaces any other to a node of the same name. While it is open it
    /// must lose, repeat and reorder nothing but what [`flow`](crate::flow) allows.
    LinkUp(LinkId, Peer, Dialled),
    /// A link has closed.
    LinkDown(LinkId),
    /// A message has arrived.
    Message(LinkId, Message),
    /// The record of the last [`Effect::Store`] is durable.
    Stored,
    /// The store that grants the leadership has news.
    FromStore(StoreEvent),
    /// The user wants to lead. This and `Resign` take turns.
    Campaign(CallId),
    /// The user's campaign, and any work that it led to, is over.
    Resign,
    /// The node is to give up the leadership, to this successor if one is named, and not to seek it
    /// until `Undrain`. Its keys are the driver's to give up.
    Drain(Option<Name>),
    /// It may lead again.
    Undrain,
    /// A run of another node has died, and all work under its leases has stopped for certain.
    Release(Leases),
    /// The user wants these resources. This and `Unlock` take turns.
    Lock {
        /// For the notice.
        call: CallId,
        /// All of which the node must share.
        resources: Vec<Resource>,
        /// Whether it would wait for their holders.
        wait: bool,
    },
    /// The user's wish for resources, or its use of them, is over.
    Unlock,
    /// A call about keys. Any number may be open at once.
    Keys(KeyCall),
    /// The user wants other voters. The call cannot be taken back.
    ChangeVoters(CallId, Change),
    /// Goes nowhere unless the node has a [`tree`](crate::Machine::tree).
    Broadcast(Bytes),
    /// Likewise.
    Gather {
        /// For the notice.
        call: CallId,
        /// The question.
        payload: Bytes,
        /// When to stop waiting for replies.
        ends: Time,
    },
    /// The user has answered a question, or never will.
    Reply(GatherId, Option<Bytes>),
    /// The node is to stop. Calls that are still waiting get no notice.
    Shutdown,
}

/// The leases that voters have granted to one run of a node, by their tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leases {
    /// That run.
    pub holder: Peer,
    /// The leadership.
    pub leader: Option<u64>,
    /// The right to keep the table of keys.
    pub arbiter: Option<u64>,
    /// Its session, and so all of its keys.
    pub session: Option<u64>,
}

/// Which end opened a link, and what it knew of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialled {
    /// This node did.
    pub by_me: bool,
    /// The end that did had the other's name with the address, and so vouches for it.
    pub by_name: bool,
}

/// What the driver must do, in order.
#[derive(Debug)]
pub enum Effect {
    /// Send this.
    Send(LinkId, Message),
    /// Close this link, after what was sent on it. The machine has forgotten it.
    Close(LinkId),
    /// The same, because the node at its far end does not belong here. That can change, so it is
    /// worth dialling again.
    Reject(LinkId, Rejection),
    /// Make this record durable in place of the last, however many tries that takes, and then say
    /// so with [`Input::Stored`]. No other comes until then.
    Store(Box<Record>),
    /// Put this to the store that grants the leadership.
    ToStore(StoreCall),
    /// The [`status`](crate::Machine::status) may have changed.
    Changed,
    /// Tell the user.
    Tell(Notice),
    /// The shutdown is complete.
    Stopped,
}

/// Why two nodes do not belong together. The text follows the name or address of the other.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// They have different identities of their cluster.
    #[error(
        "it is in another cluster of the same name; check the address or, \
         to move a node there, empty that node's data directory"
    )]
    OtherCluster,
    /// Neither has a cluster, and they would found different ones.
    #[error(
        "the two ends differ in the voters: {theirs:?} there, {ours:?} here; give both the same"
    )]
    OtherFounders {
        /// The founders of the other end.
        theirs: Vec<Name>,
        /// Those of this end.
        ours: Vec<Name>,
    },
    /// The node of this name is not the voter that the cluster knows, and nobody vouches for it.
    #[error(
        "the cluster knows `{0}` with another data directory; if this `{0}` replaces that one, \
         list it as a peer of a member or start it with `rejoin`, and otherwise check the address"
    )]
    Stranger(Name),
}

/// What the user should know.
#[derive(Debug)]
pub enum Notice {
    /// News of a campaign.
    Term(CallId, Term),
    /// The resources are granted, or this sharer stands in the way of a call that would not wait.
    Lock(CallId, Result<(), Name>),
    /// News of keys.
    Keys(KeyEvent),
    /// A change of voters is complete, or has failed.
    VotersChanged(CallId, Result<(), ChangeError>),
    /// Some node has broadcast this.
    Broadcast {
        /// That node.
        from: Name,
        /// What it sent.
        payload: Bytes,
    },
    /// To be answered with [`Input::Reply`].
    Question(GatherId, Bytes),
    /// Each node that replied to a gather, and its reply.
    Gathered(CallId, Vec<(Name, Bytes)>),
}

/// The course of this node's own leadership.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// The node leads.
    Began {
        /// The fencing token.
        token: u64,
        /// The deadline.
        until: Time,
    },
    /// The lease was renewed.
    Extended {
        /// The new deadline.
        until: Time,
        /// How long the renewal took.
        took: Duration,
    },
    /// The work should stop. The lease is kept while it does, for the grace period at most.
    Recalled(Loss),
    /// The lease is gone. This comes before any release that would let another node lead.
    Ended(Loss),
}

/// Why a lease ended.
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
    /// The node is being drained.
    Drained,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Expired => "the lease could not be renewed",
            Self::Resigned => "it resigned",
            Self::Preempted => "a node of higher priority takes over",
            Self::Stopped => "the node is stopping",
            Self::Drained => "the node is drained",
        })
    }
}

/// What the machine asks of a store. Each bid for the leadership has a number of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreCall {
    /// Take the leadership as soon as it is free, and then keep it renewed.
    Bid(u64),
    /// Stop that, and free the leadership if it was taken.
    Withdraw(u64),
}

/// What a store says of the leadership. Deadlines must be counted from before it was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreEvent {
    /// A bid has won, or its lease has been renewed.
    Granted {
        /// The bid.
        bid: u64,
        /// The fencing token.
        token: u64,
        /// The deadline.
        until: Time,
        /// How long the store took to answer.
        took: Duration,
    },
    /// The store no longer has this bid's lease, or cannot be reached to give it one.
    Failed(u64),
    /// Who leads, as a watch on the store shows.
    Leader(Option<KeyInfo>),
}

/// What a user asks about keys. Checking the sizes of keys and values is the driver's job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyCall {
    /// Take a key.
    Acquire {
        /// For the events.
        call: CallId,
        /// The key.
        key: Key,
        /// What watchers see with it.
        value: Bytes,
        /// Whether to queue if it is held.
        wait: bool,
    },
    /// Follow the keys that begin with a prefix.
    Watch {
        /// For the events.
        call: CallId,
        /// The prefix.
        prefix: Key,
    },
    /// Free the call's key, stop waiting for it, or end the watch. Work under the key must have
    /// stopped. For a call that is over already, this does nothing.
    End(CallId),
}

/// News of keys. All keys of a node are held under its one session, and share its deadline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyEvent {
    /// The session is valid until then.
    Extended(Time),
    /// The session has ended, and with it every call that was granted. Those that still wait, and
    /// watches, carry on in the next one. This comes before any other node can have its keys.
    Ended(Loss),
    /// The call has its key, under this token.
    Granted(CallId, u64),
    /// The call would have had to wait for this node, and is over.
    Busy(CallId, Name),
    /// The call is over, for this reason.
    Refused(CallId, KeyLimit),
    /// News for a watch.
    Watch(CallId, WatchUpdate),
}

/// One step in keeping a copy of the keys under a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WatchUpdate {
    /// Empty the copy. Every key that is held follows.
    Reset,
    /// This key is now so held, or free.
    Key(Key, Option<KeyInfo>),
    /// The copy is whole, and may be shown.
    UpToDate,
}

/// Which voters a user wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Just these.
    Set(BTreeSet<Name>),
    /// The present ones and these.
    Add(BTreeSet<Name>),
    /// The present ones without these.
    Remove(BTreeSet<Name>),
    /// These, in a cluster that succeeds one whose majority is lost for good, or that is founded
    /// without the founders that will never come.
    Recover {
        /// The new voters.
        voters: BTreeSet<Name>,
        /// Tokens start above this, if nothing else gives a higher floor.
        token_floor: u64,
    },
}

/// Why the voters were not changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChangeError {
    /// The set would be empty.
    #[error("that would leave no voters; keep at least one")]
    Empty,
    /// A store grants the leases.
    #[error("this cluster has no voters, since a store grants its leases")]
    NoVoters,
    /// The node knows of no cluster.
    #[error("this node is in no cluster yet; see its status, or ask a member")]
    NoCluster,
    /// These names were to be removed, but are no voters.
    #[error("`{}` is no voter; check the name", .0.join("`, `"))]
    NotAVoter(Vec<Name>),
    /// These new voters did not answer.
    #[error("no node answers to `{}`; start it and let it join, or check the name", .0.join("`, `"))]
    NoAnswer(Vec<Name>),
    /// These new voters have nowhere to keep their votes.
    #[error("`{}` has no data directory, which a voter needs; start it with one", .0.join("`, `"))]
    NoDisk(Vec<Name>),
    /// Too few voters answered. These did not, or have lost their data.
    #[error(
        "a change needs a majority of the old voters and of the new, but `{}` did not answer or lost \
         the data; start what is down or, if a majority is lost for good, recover",
        .0.join("`, `")
    )]
    NoMajority(Vec<Name>),
    /// Another change, to these voters, came first.
    #[error("another change, to the voters `{}`, came first; look again when it is done", .0.join("`, `"))]
    Conflict(Vec<Name>),
    /// The change was begun, and then its majority was lost.
    #[error(
        "the voters stopped answering part of the way; they may finish the change when they are back"
    )]
    Interrupted,
    /// These old voters answered a recovery, and are a majority.
    #[error("`{}` answer, and are a majority of the voters; change them in the usual way", .0.join("`, `"))]
    MajorityAlive(Vec<Name>),
    /// This node leads, and a majority of the old voters has renewed its lease during a recovery.
    #[error("`{0}` still leads, so a majority of the voters is alive; mend the links to them")]
    LeaderAlive(Name),
    /// A recovery was asked for while all the voters, with empty disks, are founding a new cluster.
    #[error(
        "all the voters have new data directories, and are about to found a cluster; wait for that"
    )]
    Founding,
    /// A recovery was to found the cluster, but these founders are not ready, and the rest too few.
    #[error(
        "a founding needs a majority of the founders, but `{}` did not answer with an empty data \
         directory and the same voters; start them so",
        .0.join("`, `")
    )]
    TooFewFounders(Vec<Name>),
    /// The change would let some founders found a second cluster.
    #[error("after it, {0}, and then ask again")]
    Hazard(Hazard),
}
