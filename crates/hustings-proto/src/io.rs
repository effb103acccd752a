//! What goes into the machine, and what comes out.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use crate::limit::Limit;
use crate::locks::Resource;
use crate::message::{GatherId, Key, KeyLimit, Message};
use crate::peer::{CallId, LinkId, Name, Peer};
use crate::record::Record;
use crate::status::Hazard;
use crate::store_io::{RequestId, StoreCall, StoreEvent, StoreKind, WatchUpdate};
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
    /// The connection to the store has news.
    FromStore(StoreEvent),
    /// The user wants the leadership, a key or a watch. Any number of calls may be open at once.
    Begin(CallId, Call),
    /// The user has no more use for a call, and any work under it has stopped.
    End {
        /// It may be over already.
        call: CallId,
        /// Whether to say [`Done`](CallEvent::Done) once another node would find it free.
        confirm: bool,
    },
    /// The work under a grant is to stop, since its key should go elsewhere. The grant is kept for
    /// the grace period.
    Recall(CallId),
    /// The node is to give up the leadership, to this successor if one is named, and its keys. It
    /// takes none until `Undrain`, and says [`Done`](CallEvent::Done) when all work has stopped.
    Drain(CallId, Option<Name>),
    /// It may lead and take keys again.
    Undrain(CallId),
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
    /// The node is to stop.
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
    /// Put this to the store.
    AskStore(RequestId, StoreCall),
    /// Stop waiting for the store's answer.
    CancelRequest(RequestId),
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
    /// News of a call for the leadership, a key, a watch or a drain.
    Call(CallId, CallEvent),
    /// A deadline has moved. This comes before the first grant that rests on it.
    Extended(Extension),
    /// The resources are granted, or this sharer stands in the way of a call that would not wait.
    Lock(CallId, Result<(), Name>),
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

/// What a user asks for. Checking the sizes of keys and values is the driver's job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    /// To lead.
    Campaign,
    /// To hold a key.
    Acquire {
        /// The key.
        key: Key,
        /// What watchers see with it.
        value: Bytes,
        /// How many may hold it at once.
        limit: Limit,
        /// Whether to queue if it is held.
        wait: bool,
        /// Whether it stands for the node's presence and not for work, and so is kept in a drain.
        outlasts_drain: bool,
    },
    /// To follow the keys that begin with a prefix.
    Watch {
        /// The prefix.
        prefix: Key,
    },
}

/// The course of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallEvent {
    /// It has the leadership or its key, under this fencing token.
    Granted(u64),
    /// Its work should stop. The grant is kept while it does, but no longer than until then.
    Recalled(Loss, Time),
    /// The grant is gone. This comes before any release that would let another node have it.
    Ended(Loss),
    /// It is over, without a grant.
    Refused(Refusal),
    /// News for a watch.
    Watch(WatchUpdate),
    /// Its end has taken effect, or its drain is complete.
    Done,
}

/// Why a call was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It would have had to wait for this node.
    Busy(Name),
    /// It would have passed a limit.
    Limit(KeyLimit),
    /// The node has as many keys as this store allows.
    StoreLimit(StoreKind),
    /// The key has as many holders as this store allows.
    Holders(StoreKind),
    /// It has a limit above one, and the arbiter is of a release that knows no limits.
    OldArbiter,
    /// A client never leads.
    Client,
    /// The node is drained.
    Drained,
    /// The successor that a drain names is out of reach, or does not campaign.
    NoSuccessor(Name),
    /// The node is stopping.
    Stopped,
}

/// Which of a node's two deadlines a grant has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// That of its term as the leader.
    Leadership,
    /// That of its session, which all its keys share.
    Keys,
}

/// A new deadline.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    /// Which.
    pub scope: Scope,
    /// Grants are valid until then.
    pub until: Time,
    /// How long the renewal took, if it was one.
    pub took: Option<Duration>,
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
    /// Under `distribute`, the key moves to another node or has left the set.
    Moved,
    /// The key has a limit or is shared, and a voter of a release that knows neither has taken over
    /// the keys.
    OldVoter,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Expired => "the lease could not be renewed",
            Self::Resigned => "it resigned",
            Self::Preempted => "a node of higher priority takes over",
            Self::Stopped => "the node is stopping",
            Self::Drained => "the node is drained",
            Self::Moved => "the key moves to another node, or has left the set",
            Self::OldVoter => {
                "a voter of an older release, which does not support limits on keys, has taken over"
            }
        })
    }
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
        "a change needs a majority of the old voters and of the new, but `{}` did not answer or \
         lost the data; start what is down or, if a majority is lost for good, recover the cluster",
        .0.join("`, `")
    )]
    NoMajority(Vec<Name>),
    /// Another change, to these voters, came first.
    #[error(
        "another change, to the voters `{}`, came first; check the voters again when it is done",
        .0.join("`, `")
    )]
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
         directory and the same voters; start them that way",
        .0.join("`, `")
    )]
    TooFewFounders(Vec<Name>),
    /// The change would let some founders found a second cluster.
    #[error("after it, {0}, and then ask again")]
    Hazard(Hazard),
}
