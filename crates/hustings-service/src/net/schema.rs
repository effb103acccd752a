//! What the frames of a connection hold. The rules of [`hustings_proto::wire`] on changing the
//! format hold here too.
//!
//! | The dialler's [`Greeting`] | What follows |
//! |---|---|
//! | `Node` | The listener's [`Hello`], a [`Verdict`] each way, and then [`Frame`]s |
//! | `Status` | A [`Status`] |
//! | `ChangeVoters`, `Drain`, `Release` | An empty [`Outcome`] each second, and then a full one |

use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Change, Name, Peer};

use crate::config::{checked_name, checked_token_floor, distinct_names};
use crate::error::Error;
use crate::snapshot::View;

#[derive(prost::Message)]
pub(super) struct Greeting {
    #[prost(oneof = "GreetingKind", tags = "1, 2, 3, 4, 5")]
    pub(super) kind: Option<GreetingKind>,
}

#[derive(prost::Oneof)]
pub(super) enum GreetingKind {
    #[prost(message, tag = 1)]
    Node(Hello),
    #[prost(message, tag = 2)]
    Status(()),
    #[prost(message, tag = 3)]
    ChangeVoters(ChangeVoters),
    #[prost(message, tag = 4)]
    Drain(Drain),
    #[prost(message, tag = 5)]
    Release(Leases),
}

#[derive(prost::Message)]
pub(super) struct Hello {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(fixed64, tag = 2)]
    pub(super) incarnation: u64,
    #[prost(string, tag = 3)]
    pub(super) cluster: String,
    #[prost(string, optional, tag = 4)]
    pub(super) store: Option<String>,
    #[prost(message, repeated, tag = 5)]
    pub(super) resources: Vec<Resource>,
    #[prost(uint64, tag = 6)]
    pub(super) silence_ms: u64,
    #[prost(bool, tag = 7)]
    pub(super) is_client: bool,
    #[prost(string, optional, tag = 8)]
    pub(super) listens_at: Option<String>,
    #[prost(bool, tag = 9)]
    pub(super) by_name: bool,
}

#[derive(prost::Message)]
pub(super) struct Resource {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(string, repeated, tag = 2)]
    pub(super) sharers: Vec<String>,
}

/// A kind from a later release is a refusal.
#[derive(prost::Message)]
pub(super) struct Verdict {
    #[prost(oneof = "VerdictKind", tags = "1, 2, 3")]
    pub(super) kind: Option<VerdictKind>,
}

#[derive(prost::Oneof)]
pub(super) enum VerdictKind {
    #[prost(message, tag = 1)]
    Accepted(()),
    #[prost(message, tag = 2)]
    AlreadyLinked(()),
    #[prost(string, tag = 3)]
    Refused(String),
}

/// An empty one is a heartbeat, and so is a kind from a later release.
#[derive(prost::Message)]
pub(super) struct Frame {
    #[prost(oneof = "FrameKind", tags = "1, 2, 3, 4, 5")]
    pub(super) kind: Option<FrameKind>,
}

#[derive(prost::Oneof)]
pub(super) enum FrameKind {
    /// As [`hustings_proto::wire`] writes it.
    #[prost(bytes = "bytes", tag = 1)]
    Message(Bytes),
    #[prost(uint64, tag = 2)]
    Mark(u64),
    #[prost(uint64, tag = 3)]
    Ack(u64),
    #[prost(message, tag = 4)]
    Addresses(Addresses),
    /// Why the sender's machine is closing the link.
    #[prost(string, tag = 5)]
    Rejected(String),
}

/// Where the sender's neighbours listen, as far as they are voters, and why it cannot vote itself.
/// It replaces the last.
#[derive(prost::Message)]
pub(super) struct Addresses {
    #[prost(message, repeated, tag = 1)]
    pub(super) voters: Vec<Named>,
    #[prost(string, optional, tag = 2)]
    pub(super) storage_error: Option<String>,
}

/// Some text about a node.
#[derive(prost::Message)]
pub(super) struct Named {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(string, tag = 2)]
    pub(super) text: String,
}

#[derive(prost::Message)]
pub(super) struct Status {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(message, optional, tag = 2)]
    pub(super) leader: Option<Leader>,
    #[prost(bool, tag = 3)]
    pub(super) is_leader: bool,
    #[prost(string, repeated, tag = 4)]
    pub(super) reachable: Vec<String>,
    #[prost(message, repeated, tag = 5)]
    pub(super) links: Vec<Link>,
    #[prost(string, repeated, tag = 6)]
    pub(super) absent_sharers: Vec<String>,
    #[prost(message, repeated, tag = 7)]
    pub(super) link_errors: Vec<Named>,
    #[prost(string, repeated, tag = 8)]
    pub(super) voters: Vec<String>,
    #[prost(string, repeated, tag = 9)]
    pub(super) next_voters: Vec<String>,
    #[prost(fixed64, optional, tag = 10)]
    pub(super) cluster: Option<u64>,
    #[prost(bool, tag = 11)]
    pub(super) has_quorum: bool,
    #[prost(bool, tag = 12)]
    pub(super) is_rejoining: bool,
    #[prost(string, repeated, tag = 13)]
    pub(super) obstacles: Vec<String>,
    #[prost(uint64, tag = 14)]
    pub(super) lease_ns: u64,
    #[prost(string, optional, tag = 15)]
    pub(super) storage_error: Option<String>,
    #[prost(string, optional, tag = 16)]
    pub(super) store_error: Option<String>,
    #[prost(bool, tag = 17)]
    pub(super) is_stopped: bool,
    #[prost(bool, tag = 18)]
    pub(super) is_drained: bool,
    // The tag 19 has been used.
    #[prost(string, optional, tag = 20)]
    pub(super) store: Option<String>,
    #[prost(string, repeated, tag = 30)]
    pub(super) warnings: Vec<String>,
    #[prost(uint32, tag = 31)]
    pub(super) clients: u32,
}

#[derive(prost::Message)]
pub(super) struct Leader {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(uint64, tag = 2)]
    pub(super) token: u64,
    #[prost(bytes = "vec", tag = 3)]
    pub(super) value: Vec<u8>,
}

#[derive(prost::Message)]
pub(super) struct Link {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(bool, tag = 2)]
    pub(super) answers: bool,
}

#[derive(prost::Message)]
pub(super) struct ChangeVoters {
    #[prost(enumeration = "Verb", tag = 1)]
    pub(super) verb: i32,
    #[prost(string, repeated, tag = 2)]
    pub(super) names: Vec<String>,
    #[prost(uint64, tag = 3)]
    pub(super) token_floor: u64,
}

#[derive(Clone, Copy, Debug, prost::Enumeration)]
pub(super) enum Verb {
    Set = 0,
    Add = 1,
    Remove = 2,
    Recover = 3,
}

#[derive(prost::Message)]
pub(super) struct Drain {
    #[prost(bool, tag = 1)]
    pub(super) undo: bool,
    #[prost(string, optional, tag = 2)]
    pub(super) successor: Option<String>,
}

/// What a node held when it died.
#[derive(prost::Message)]
pub(super) struct Leases {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(fixed64, tag = 2)]
    pub(super) incarnation: u64,
    #[prost(uint64, optional, tag = 3)]
    pub(super) leader: Option<u64>,
    #[prost(uint64, optional, tag = 4)]
    pub(super) arbiter: Option<u64>,
    #[prost(uint64, optional, tag = 5)]
    pub(super) session: Option<u64>,
}

#[derive(prost::Message)]
pub(super) struct Outcome {
    #[prost(oneof = "OutcomeKind", tags = "1, 2")]
    pub(super) kind: Option<OutcomeKind>,
}

#[derive(prost::Oneof)]
pub(super) enum OutcomeKind {
    #[prost(message, tag = 1)]
    Done(()),
    #[prost(string, tag = 2)]
    Failed(String),
}

pub(super) fn texts<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<String> {
    names.into_iter().map(|name| name.to_string()).collect()
}

pub(super) fn names<C: FromIterator<Name>>(texts: Vec<String>) -> C {
    texts.into_iter().map(Name::from).collect()
}

impl From<View> for Status {
    fn from(view: View) -> Self {
        let leader = |hustings_proto::Leader { name, token, value }| Leader {
            name: name.to_string(),
            token,
            value: value.into(),
        };
        let link = |(name, answers): (Name, bool)| Link { name: name.to_string(), answers };
        let error = |(name, text): (Name, String)| Named { name: name.to_string(), text };
        Self {
            name: view.name.to_string(),
            leader: view.leader.map(leader),
            is_leader: view.is_leader,
            reachable: texts(&view.reachable),
            links: view.links.into_iter().map(link).collect(),
            absent_sharers: texts(&view.absent_sharers),
            link_errors: view.link_errors.into_iter().map(error).collect(),
            voters: texts(&view.voters),
            next_voters: texts(view.next_voters.iter().flatten()),
            cluster: view.cluster,
            has_quorum: view.has_quorum,
            is_rejoining: view.is_rejoining,
            obstacles: view.obstacles,
            lease_ns: view.lease.as_nanos().try_into().unwrap_or(u64::MAX),
            storage_error: view.storage_error,
            warnings: view.warnings,
            clients: view.clients as u32,
            is_drained: view.is_drained,
            store: view.store,
            store_error: view.store_error,
            is_stopped: view.is_stopped,
        }
    }
}

impl From<Status> for View {
    fn from(status: Status) -> Self {
        let leader = |Leader { name, token, value }| hustings_proto::Leader {
            name: name.into(),
            token,
            value: value.into(),
        };
        let link = |Link { name, answers }| (name.into(), answers);
        let error = |Named { name, text }| (name.into(), text);
        Self {
            name: status.name.into(),
            leader: status.leader.map(leader),
            is_leader: status.is_leader,
            reachable: names(status.reachable),
            links: status.links.into_iter().map(link).collect(),
            absent_sharers: names(status.absent_sharers),
            link_errors: status.link_errors.into_iter().map(error).collect(),
            voters: names(status.voters),
            next_voters: Some(status.next_voters).filter(|next| !next.is_empty()).map(names),
            cluster: status.cluster,
            has_quorum: status.has_quorum,
            is_rejoining: status.is_rejoining,
            obstacles: status.obstacles,
            lease: Duration::from_nanos(status.lease_ns),
            storage_error: status.storage_error,
            warnings: status.warnings,
            clients: status.clients as usize,
            is_drained: status.is_drained,
            store: status.store,
            store_error: status.store_error,
            is_stopped: status.is_stopped,
        }
    }
}

impl ChangeVoters {
    /// The change, or `None` if its verb is from a later release.
    pub(super) fn read(self) -> Result<Option<Change>, Error> {
        let (voters, token_floor) =
            (distinct_names(self.names)?, checked_token_floor(self.token_floor)?);
        Ok(Verb::try_from(self.verb).ok().map(|verb| match verb {
            Verb::Set => Change::Set(voters),
            Verb::Add => Change::Add(voters),
            Verb::Remove => Change::Remove(voters),
            Verb::Recover => Change::Recover { voters, token_floor },
        }))
    }
}

impl From<hustings_proto::Leases> for Leases {
    fn from(leases: hustings_proto::Leases) -> Self {
        let hustings_proto::Leases { holder, leader, arbiter, session } = leases;
        let (name, incarnation) = (holder.name.to_string(), holder.incarnation);
        Self { name, incarnation, leader, arbiter, session }
    }
}

impl Leases {
    /// `None` if a neighbour would close the link on which their release came.
    pub(super) fn read(self) -> Option<hustings_proto::Leases> {
        let Self { name, incarnation, leader, arbiter, session } = self;
        let holder = Peer::new(checked_name(&name).ok()?, incarnation);
        let fits = [leader, arbiter, session].into_iter().flatten().all(|token| token < 1 << 53);
        fits.then_some(hustings_proto::Leases { holder, leader, arbiter, session })
    }
}
