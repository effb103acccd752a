//! What the machine asks of a store, and what it hears back.
//!
//! A store keeps sessions, queues their claims to keys, and tells of changes. It never times a call
//! out or retries it: the machine does both. A call that has failed or been cancelled may take
//! effect all the same, at any later time and more than once.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::limit::Limit;
use crate::message::{Key, KeyInfo};
use crate::peer::Name;

/// The key of the leadership. A watch on it shows no other key, and no user's watch shows it.
pub const LEADER: &str = "leader";

/// Random and positive. The node chooses it, as etcd allows, so it is the same thing in every store.
pub type SessionId = i64;

/// What the machine must know of a kind of store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoreKind {
    /// For the log and the status.
    pub name: &'static str,
    /// The most keys that one node may hold or wait for.
    pub max_claims: usize,
    /// The highest limit that a claim may name.
    pub max_holders: usize,
    /// The most steps in one [`StoreCall::Update`].
    pub max_steps: usize,
    /// Whether two of the nodes that use it can have been given one name.
    pub may_have_namesakes: bool,
}

/// One call to a store. A run of a node never uses a number twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId(pub u64);

/// A wish for a key.
#[derive(Clone, Debug)]
pub struct Claim {
    /// No other claim of this run of the node has it.
    pub number: u64,
    /// The key.
    pub key: Key,
    /// This node.
    pub holder: Name,
    /// What watchers see with the key.
    pub value: Bytes,
    /// How many may hold it at once.
    pub limit: Limit,
    /// Whether to queue if the key is held.
    pub wait: bool,
}

/// What a store is asked. Each has the [`StoreAnswer`] of the like name.
#[derive(Clone, Debug)]
pub enum StoreCall {
    /// Open a session with this lease.
    Open(SessionId, Duration),
    /// Keep a session and its keys.
    Renew(Renewal),
    /// Make and release claims.
    Update(Batch),
    /// Wait until it is worth making this claim again, given its [place](Standing::Waits).
    Wait(SessionId, Arc<Claim>, u64),
    /// Tell of the keys with this prefix, again and again, from a [`WatchUpdate::Reset`] on.
    Watch(Key),
    /// End a session, if it has not ended, and so release these claims.
    Close(SessionId, Vec<Arc<Claim>>),
}

/// Keeps the keys of `held` from all others for `lease`, counted from some moment of the call. Once it
/// has answered, the store removes the session's claims that are not [wanted](Self::wants).
#[derive(Clone, Debug)]
pub struct Renewal {
    /// The session.
    pub session: SessionId,
    /// As the store has granted it.
    pub lease: Duration,
    /// The claims that have their keys.
    pub held: Vec<Arc<Claim>>,
    /// The numbers of the claims that are open.
    pub open: BTreeSet<u64>,
    /// The last number so far.
    pub last: u64,
}

impl Renewal {
    /// Whether the claim of this `number` may be in use. No number comes into use again.
    pub fn wants(&self, number: u64) -> bool {
        number > self.last || self.open.contains(&number)
    }
}

/// Claims and releases that share a round trip. The releases take effect first.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The session.
    pub session: SessionId,
    /// A store with sessions keeps a key for as long as its session. Any other keeps it for this long,
    /// from some moment of the call.
    pub lease: Duration,
    /// A new token is above this.
    pub floor: u64,
    /// Each gives up its key or its place, if it has either.
    pub releases: Vec<Arc<Claim>>,
    /// Each takes its key or a place in the queue, unless it has one.
    pub claims: Vec<Arc<Claim>>,
}

/// What has come of one step of a [`Batch`].
#[derive(Clone, Debug)]
pub enum Standing {
    /// The claim has the key, under this token.
    Holds(u64),
    /// It is in the queue. The number means something to the store alone.
    Waits(u64),
    /// It would not wait for this holder, and has left nothing behind.
    Busy(Name),
    /// The store has no room to list another holder of the key.
    Full,
    /// The store no longer has its session.
    NoSession,
    /// It is released.
    Released,
    /// This step has failed, for this reason.
    Failed(String),
}

/// What a store answers.
#[derive(Debug)]
pub enum StoreAnswer {
    /// With the length of the lease, which the store may have raised.
    Opened(Duration),
    /// With the numbers of the held claims that are gone, or `None` if the session is.
    Renewed(Option<Vec<u64>>),
    /// For each release, and then for each claim.
    Updated(Vec<Standing>),
    /// With the token, if the store has found that the key is the claim's while the session lasts.
    Waited(Option<u64>),
    /// News for a watch.
    Watched(WatchUpdate),
    /// The session is over.
    Closed,
}

/// What a connection to a store has to say. Reasons are in words for an operator.
#[derive(Debug)]
pub enum StoreEvent {
    /// There is a connection. Until now and after the next `Disconnected`, every call fails.
    Connected,
    /// It has broken, or an attempt to make one has failed.
    Disconnected(String),
    /// Every call is answered or fails in good time, except that a wait or a watch may last.
    Answer(RequestId, Result<StoreAnswer, String>),
}

/// One step in keeping a copy of the keys under a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WatchUpdate {
    /// Empty the copy. Every key that is held follows.
    Reset,
    /// This key now has these holders, in the order of their tokens. With none it is free.
    Key(Key, Vec<KeyInfo>),
    /// The copy is whole, and may be shown.
    UpToDate,
}
