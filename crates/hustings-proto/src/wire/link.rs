//! What passes between two neighbours.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::envelope::Envelope;
use super::locks::Lock;
use super::membership::Configuration;
use super::values::{Peer, Result, counter, each, enumerated, known, name, texts};
use crate::message::{self as model, LinkMessage, Wave};
use crate::peer::DiskId;
use crate::rank;
use crate::time::nanos;

#[derive(prost::Message)]
pub(super) struct Message {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13")]
    kind: Option<Kind>,
}

#[derive(prost::Oneof)]
enum Kind {
    #[prost(message, tag = 1)]
    Hello(Hello),
    #[prost(message, tag = 2)]
    Ping(()),
    #[prost(message, tag = 3)]
    Pong(()),
    #[prost(message, tag = 4)]
    Rank(Rank),
    #[prost(message, tag = 5)]
    CallElection(CallElection),
    #[prost(message, tag = 6)]
    Explore(Election),
    #[prost(message, tag = 7)]
    Echo(Election),
    #[prost(message, tag = 8)]
    Announce(Election),
    #[prost(message, tag = 9)]
    Routed(Box<Envelope>),
    #[prost(message, tag = 10)]
    Lock(Lock),
    #[prost(message, tag = 11)]
    Broadcast(Broadcast),
    #[prost(message, tag = 12)]
    Question(Question),
    #[prost(message, tag = 13)]
    Replies(Replies),
}

#[derive(prost::Message)]
struct Hello {
    #[prost(message, optional, tag = 1)]
    configuration: Option<Configuration>,
    #[prost(string, repeated, tag = 2)]
    founders: Vec<String>,
    #[prost(fixed64, optional, tag = 3)]
    disk: Option<u64>,
    #[prost(bool, tag = 4)]
    rejoin: bool,
    #[prost(bool, tag = 5)]
    is_client: bool,
}

#[derive(prost::Message)]
struct Rank {
    #[prost(enumeration = "Tier", tag = 1)]
    tier: i32,
    #[prost(uint64, tag = 2)]
    failed_epoch: u64,
    #[prost(sint32, tag = 3)]
    priority: i32,
    #[prost(bool, tag = 4)]
    leading: bool,
    #[prost(message, required, tag = 5)]
    peer: Peer,
}

#[derive(Clone, Copy, Debug, prost::Enumeration)]
enum Tier {
    Bystander = 0,
    Failed = 1,
    Newcomer = 2,
    Candidate = 3,
    Incumbent = 4,
    Successor = 5,
}

#[derive(prost::Message)]
struct CallElection {
    #[prost(uint64, tag = 1)]
    epoch: u64,
}

#[derive(prost::Message)]
struct Election {
    #[prost(uint64, tag = 1)]
    epoch: u64,
    #[prost(message, required, tag = 2)]
    rank: Rank,
    #[prost(message, repeated, tag = 3)]
    members: Vec<Member>,
}

#[derive(prost::Message)]
struct Member {
    #[prost(message, required, tag = 1)]
    peer: Peer,
    #[prost(fixed64, optional, tag = 2)]
    disk: Option<u64>,
    #[prost(string, repeated, tag = 3)]
    founders: Vec<String>,
    #[prost(bool, tag = 4)]
    may_found: bool,
}

#[derive(prost::Message)]
struct Broadcast {
    #[prost(uint64, tag = 1)]
    epoch: u64,
    #[prost(string, tag = 2)]
    from: String,
    #[prost(bytes = "vec", tag = 3)]
    payload: Vec<u8>,
}

#[derive(prost::Message)]
struct Question {
    #[prost(uint64, tag = 1)]
    epoch: u64,
    #[prost(message, required, tag = 2)]
    id: GatherId,
    #[prost(bytes = "vec", tag = 3)]
    payload: Vec<u8>,
    #[prost(uint64, tag = 4)]
    timeout_ns: u64,
}

#[derive(prost::Message)]
struct Replies {
    #[prost(message, required, tag = 1)]
    id: GatherId,
    #[prost(message, repeated, tag = 2)]
    replies: Vec<Reply>,
    #[prost(bool, tag = 3)]
    last: bool,
}

#[derive(prost::Message)]
struct Reply {
    #[prost(string, tag = 1)]
    from: String,
    #[prost(bytes = "vec", tag = 2)]
    payload: Vec<u8>,
}

#[derive(prost::Message)]
struct GatherId {
    #[prost(message, required, tag = 1)]
    asker: Peer,
    #[prost(uint64, tag = 2)]
    number: u64,
}

impl Message {
    pub(super) fn new(message: &LinkMessage) -> Self {
        let kind = match message {
            LinkMessage::Hello(hello) => Kind::Hello(Hello::new(hello)),
            LinkMessage::Ping => Kind::Ping(()),
            LinkMessage::Pong => Kind::Pong(()),
            LinkMessage::Rank(rank) => Kind::Rank(Rank::new(rank)),
            &LinkMessage::CallElection { epoch } => Kind::CallElection(CallElection { epoch }),
            LinkMessage::Election { epoch, rank, wave } => {
                let election = |members: &[model::Member]| Election {
                    epoch: *epoch,
                    rank: Rank::new(rank),
                    members: members.iter().map(Member::new).collect(),
                };
                match wave {
                    Wave::Explore => Kind::Explore(election(&[])),
                    Wave::Echo { subtree } => Kind::Echo(election(subtree)),
                    Wave::Announce { members } => Kind::Announce(election(members)),
                }
            }
            LinkMessage::Routed(envelope) => Kind::Routed(Box::new(Envelope::new(envelope))),
            LinkMessage::Lock(lock) => Kind::Lock(Lock::new(lock)),
            LinkMessage::Broadcast { epoch, from, payload } => Kind::Broadcast(Broadcast {
                epoch: *epoch,
                from: from.to_string(),
                payload: payload.to_vec(),
            }),
            LinkMessage::Question { epoch, id, payload, timeout } => Kind::Question(Question {
                epoch: *epoch,
                id: GatherId::new(id),
                payload: payload.to_vec(),
                timeout_ns: nanos(*timeout),
            }),
            LinkMessage::Replies { id, replies, last } => Kind::Replies(Replies {
                id: GatherId::new(id),
                replies: replies
                    .iter()
                    .map(|(from, payload)| Reply {
                        from: from.to_string(),
                        payload: payload.to_vec(),
                    })
                    .collect(),
                last: *last,
            }),
        };
        Self { kind: Some(kind) }
    }

    pub(super) fn read(self) -> Result<LinkMessage> {
        Ok(match known(self.kind)? {
            Kind::Hello(hello) => LinkMessage::Hello(Box::new(hello.read()?)),
            Kind::Ping(()) => LinkMessage::Ping,
            Kind::Pong(()) => LinkMessage::Pong,
            Kind::Rank(rank) => LinkMessage::Rank(rank.read()?),
            Kind::CallElection(call) => LinkMessage::CallElection { epoch: counter(call.epoch)? },
            Kind::Explore(election) => election.read(|_| Wave::Explore)?,
            Kind::Echo(election) => election.read(|subtree| Wave::Echo { subtree })?,
            Kind::Announce(election) => {
                election.read(|all| Wave::Announce { members: all.into() })?
            }
            Kind::Routed(envelope) => LinkMessage::Routed(Box::new(envelope.read()?)),
            Kind::Lock(lock) => LinkMessage::Lock(lock.read()?),
            Kind::Broadcast(Broadcast { epoch, from, payload }) => {
                LinkMessage::Broadcast { epoch, from: name(from)?, payload: payload.into() }
            }
            Kind::Question(Question { epoch, id, payload, timeout_ns }) => LinkMessage::Question {
                epoch,
                id: id.read()?,
                payload: payload.into(),
                timeout: Duration::from_nanos(timeout_ns),
            },
            Kind::Replies(Replies { id, replies, last }) => LinkMessage::Replies {
                id: id.read()?,
                replies: each(replies, |reply| Ok((name(reply.from)?, reply.payload.into())))?,
                last,
            },
        })
    }
}

impl Hello {
    fn new(hello: &model::Hello) -> Self {
        let model::Hello { configuration, founders, disk, rejoin, is_client } = hello;
        Self {
            configuration: configuration.as_deref().map(Configuration::new),
            founders: texts(founders),
            disk: disk.map(|disk| disk.0),
            rejoin: *rejoin,
            is_client: *is_client,
        }
    }

    fn read(self) -> Result<model::Hello> {
        Ok(model::Hello {
            configuration: self.configuration.map(Configuration::read).transpose()?.map(Arc::new),
            founders: each(self.founders, name)?,
            disk: self.disk.map(DiskId),
            rejoin: self.rejoin,
            is_client: self.is_client,
        })
    }
}

impl Rank {
    fn new(rank: &rank::Rank) -> Self {
        let &rank::Rank { tier, priority, leading, ref peer } = rank;
        let (tier, failed_epoch) = match tier {
            rank::Tier::Bystander => (Tier::Bystander, 0),
            rank::Tier::Failed(Reverse(epoch)) => (Tier::Failed, epoch),
            rank::Tier::Newcomer => (Tier::Newcomer, 0),
            rank::Tier::Candidate => (Tier::Candidate, 0),
            rank::Tier::Successor => (Tier::Successor, 0),
            rank::Tier::Incumbent => (Tier::Incumbent, 0),
        };
        Self { tier: tier.into(), failed_epoch, priority, leading, peer: Peer::new(peer) }
    }

    fn read(self) -> Result<rank::Rank> {
        let Self { tier, failed_epoch, priority, leading, peer } = self;
        let tier = match enumerated(tier)? {
            Tier::Bystander => rank::Tier::Bystander,
            Tier::Failed => rank::Tier::Failed(Reverse(failed_epoch)),
            Tier::Newcomer => rank::Tier::Newcomer,
            Tier::Candidate => rank::Tier::Candidate,
            Tier::Successor => rank::Tier::Successor,
            Tier::Incumbent => rank::Tier::Incumbent,
        };
        Ok(rank::Rank { tier, priority, leading, peer: peer.read()? })
    }
}

impl Election {
    fn read(self, wave: fn(Vec<model::Member>) -> Wave) -> Result<LinkMessage> {
        let wave = wave(each(self.members, Member::read)?);
        Ok(LinkMessage::Election { epoch: counter(self.epoch)?, rank: self.rank.read()?, wave })
    }
}

impl Member {
    fn new(model::Member { peer, disk, founders, may_found }: &model::Member) -> Self {
        let (disk, founders) = (disk.map(|disk| disk.0), texts(&**founders));
        Self { peer: Peer::new(peer), disk, founders, may_found: *may_found }
    }

    fn read(self) -> Result<model::Member> {
        let (disk, founders) = (self.disk.map(DiskId), Arc::new(each(self.founders, name)?));
        Ok(model::Member { peer: self.peer.read()?, disk, founders, may_found: self.may_found })
    }
}

impl GatherId {
    fn new(id: &model::GatherId) -> Self {
        Self { asker: Peer::new(&id.asker), number: id.number }
    }

    fn read(self) -> Result<model::GatherId> {
        Ok(model::GatherId { asker: self.asker.read()?, number: self.number })
    }
}
