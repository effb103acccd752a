//! Requests to the voters, and their answers.

use bytes::Bytes;

use super::values::{Declared, Peer, Result};
use super::values::{binding, counter, enumerated, known, lease, name, require, token};
use crate::lease as model;
use crate::peer::DiskId;
use crate::time::{Time, nanos};

#[derive(prost::Message)]
pub(super) struct Request {
    #[prost(message, required, tag = 1)]
    slot: Slot,
    #[prost(enumeration = "Kind", tag = 2)]
    kind: i32,
    #[prost(bool, tag = 3)]
    retry: bool,
    #[prost(message, required, tag = 4)]
    holder: Peer,
    #[prost(uint64, tag = 5)]
    token: u64,
    #[prost(uint64, tag = 6)]
    lasts_ns: u64,
    #[prost(uint64, tag = 7)]
    asked_ns: u64,
    #[prost(message, required, tag = 8)]
    quorum: QuorumId,
    #[prost(bytes = "vec", tag = 9)]
    value: Vec<u8>,
    #[prost(message, optional, tag = 10)]
    keys: Option<Declared>,
}

#[derive(Clone, Copy, Debug, prost::Enumeration)]
enum Kind {
    Acquire = 0,
    Renew = 1,
    Release = 2,
}

#[derive(prost::Message)]
pub(super) struct Answer {
    #[prost(message, required, tag = 1)]
    slot: Slot,
    #[prost(message, required, tag = 2)]
    holder: Peer,
    #[prost(uint64, tag = 3)]
    token: u64,
    #[prost(uint64, tag = 4)]
    asked_ns: u64,
    #[prost(message, required, tag = 5)]
    quorum: QuorumId,
    #[prost(message, required, tag = 6)]
    voter: VoterId,
    #[prost(oneof = "Verdict", tags = "7, 8, 9")]
    verdict: Option<Verdict>,
    #[prost(uint64, tag = 10)]
    clock: u64,
}

#[derive(prost::Oneof)]
enum Verdict {
    #[prost(message, tag = 7)]
    Granted(()),
    #[prost(message, tag = 8)]
    Refused(Refused),
    /// The longest lease, in nanoseconds.
    #[prost(uint64, tag = 9)]
    TooLong(u64),
}

#[derive(prost::Message)]
struct Refused {
    #[prost(uint64, tag = 1)]
    highest: u64,
    #[prost(uint64, tag = 2)]
    wait_ns: u64,
    #[prost(string, optional, tag = 3)]
    rival: Option<String>,
}

#[derive(prost::Message)]
struct Slot {
    #[prost(oneof = "SlotKind", tags = "1, 2, 3")]
    kind: Option<SlotKind>,
}

#[derive(prost::Oneof)]
enum SlotKind {
    #[prost(message, tag = 1)]
    Leader(()),
    #[prost(message, tag = 2)]
    Arbiter(()),
    #[prost(string, tag = 3)]
    Session(String),
}

#[derive(prost::Message)]
pub(super) struct QuorumId {
    #[prost(fixed64, tag = 1)]
    cluster: u64,
    #[prost(uint64, tag = 2)]
    number: u64,
}

#[derive(prost::Message)]
pub(super) struct VoterId {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(fixed64, tag = 2)]
    disk: u64,
}

impl Request {
    pub(super) fn new(request: &model::Request, value: &[u8]) -> Self {
        let model::Request { slot, kind, holder, token, lasts, asked, quorum, keys } = request;
        let (kind, retry) = match *kind {
            model::Kind::Acquire => (Kind::Acquire, false),
            model::Kind::Renew { retry } => (Kind::Renew, retry),
            model::Kind::Release => (Kind::Release, false),
        };
        Self {
            slot: Slot::new(slot),
            kind: kind.into(),
            retry,
            holder: Peer::new(holder),
            token: *token,
            lasts_ns: nanos(*lasts),
            asked_ns: asked.0,
            quorum: QuorumId::new(*quorum),
            value: value.to_vec(),
            keys: Declared::new(keys),
        }
    }

    pub(super) fn read(self) -> Result<(model::Request, Bytes)> {
        let request = model::Request {
            slot: self.slot.read()?,
            kind: match enumerated(self.kind)? {
                Kind::Acquire => model::Kind::Acquire,
                Kind::Renew => model::Kind::Renew { retry: self.retry },
                Kind::Release => model::Kind::Release,
            },
            holder: self.holder.read()?,
            token: token(self.token)?,
            lasts: binding(self.lasts_ns)?,
            asked: Time(self.asked_ns),
            quorum: self.quorum.read()?,
            keys: Declared::read(self.keys),
        };
        token(request.slot.last_token(request.token))?;
        Ok((request, self.value.into()))
    }
}

impl Answer {
    pub(super) fn new(answer: &model::Answer) -> Self {
        let model::Answer { slot, holder, token, asked, quorum, voter, verdict, clock } = answer;
        let verdict = match verdict {
            model::Verdict::Granted => Verdict::Granted(()),
            model::Verdict::Refused { highest, wait, rival } => Verdict::Refused(Refused {
                highest: *highest,
                wait_ns: nanos(*wait),
                rival: rival.as_deref().map(String::from),
            }),
            model::Verdict::TooLong { longest } => Verdict::TooLong(nanos(*longest)),
        };
        Self {
            slot: Slot::new(slot),
            holder: Peer::new(holder),
            token: *token,
            asked_ns: asked.0,
            quorum: QuorumId::new(*quorum),
            voter: VoterId::new(voter),
            verdict: Some(verdict),
            clock: *clock,
        }
    }

    pub(super) fn read(self) -> Result<model::Answer> {
        Ok(model::Answer {
            slot: self.slot.read()?,
            holder: self.holder.read()?,
            token: token(self.token)?,
            asked: Time(self.asked_ns),
            quorum: self.quorum.read()?,
            voter: self.voter.read()?,
            verdict: match known(self.verdict)? {
                Verdict::Granted(()) => model::Verdict::Granted,
                Verdict::Refused(Refused { highest, wait_ns, rival }) => model::Verdict::Refused {
                    highest: token(highest)?,
                    wait: binding(wait_ns)?,
                    rival: rival.map(name).transpose()?,
                },
                Verdict::TooLong(nanos) => {
                    let longest = lease(nanos)?;
                    require(longest >= model::Timing::MIN_LEASE, "a limit shorter than any lease")?;
                    model::Verdict::TooLong { longest }
                }
            },
            clock: token(self.clock)?,
        })
    }
}

impl Slot {
    fn new(slot: &model::Slot) -> Self {
        let kind = match slot {
            model::Slot::Leader => SlotKind::Leader(()),
            model::Slot::Arbiter => SlotKind::Arbiter(()),
            model::Slot::Session(node) => SlotKind::Session(node.to_string()),
        };
        Self { kind: Some(kind) }
    }

    fn read(self) -> Result<model::Slot> {
        Ok(match known(self.kind)? {
            SlotKind::Leader(()) => model::Slot::Leader,
            SlotKind::Arbiter(()) => model::Slot::Arbiter,
            SlotKind::Session(node) => model::Slot::Session(name(node)?),
        })
    }
}

impl QuorumId {
    pub(super) fn new(model::QuorumId { cluster, number }: model::QuorumId) -> Self {
        Self { cluster, number }
    }

    pub(super) fn read(self) -> Result<model::QuorumId> {
        Ok(model::QuorumId { cluster: self.cluster, number: counter(self.number)? })
    }
}

impl VoterId {
    pub(super) fn new(voter: &model::VoterId) -> Self {
        Self { name: voter.name.to_string(), disk: voter.disk.0 }
    }

    pub(super) fn read(self) -> Result<model::VoterId> {
        Ok(model::VoterId { name: name(self.name)?, disk: DiskId(self.disk) })
    }
}
