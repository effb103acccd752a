//! Configurations, roll calls, and the Paxos that changes the voters.

use std::sync::Arc;

use super::lease::QuorumId;
use super::values::{
    self, Peer, Result, binding, counter, each, known, name, require, texts, token,
};
use crate::configuration;
use crate::lease::{self, Quorum};
use crate::message::{self as model, MembershipMessage};
use crate::peer::DiskId;
use crate::time::nanos;

#[derive(prost::Message)]
pub(super) struct Membership {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7")]
    kind: Option<Kind>,
}

#[derive(prost::Oneof)]
enum Kind {
    #[prost(message, tag = 1)]
    RollCall(RollCall),
    #[prost(message, tag = 2)]
    Present(Present),
    #[prost(message, tag = 3)]
    Prepare(Prepare),
    #[prost(message, tag = 4)]
    Promise(Promise),
    #[prost(message, tag = 5)]
    Accept(Accept),
    #[prost(message, tag = 6)]
    Accepted(Accepted),
    #[prost(message, tag = 7)]
    Outbid(Outbid),
}

#[derive(prost::Message)]
struct RollCall {
    #[prost(uint64, tag = 1)]
    number: u64,
    #[prost(string, repeated, tag = 2)]
    names: Vec<String>,
}

#[derive(prost::Message)]
struct Present {
    #[prost(uint64, tag = 1)]
    number: u64,
    #[prost(fixed64, optional, tag = 2)]
    disk: Option<u64>,
    #[prost(message, required, tag = 3)]
    highest: Floor,
    #[prost(uint64, tag = 4)]
    bound_for_ns: u64,
    #[prost(oneof = "History", tags = "5, 6, 7, 8, 9")]
    history: Option<History>,
    #[prost(uint64, tag = 10)]
    longest_lease_ns: u64,
    #[prost(string, repeated, tag = 11)]
    founders: Vec<String>,
    #[prost(uint64, tag = 12)]
    clock: u64,
}

#[derive(prost::Oneof)]
enum History {
    #[prost(message, tag = 5)]
    Abstaining(()),
    #[prost(message, tag = 6)]
    Waiting(()),
    #[prost(message, tag = 7)]
    Empty(()),
    #[prost(message, tag = 8)]
    Inherited(()),
    #[prost(message, tag = 9)]
    Voter(QuorumId),
}

#[derive(prost::Message)]
struct Prepare {
    #[prost(message, optional, tag = 1)]
    after: Option<QuorumId>,
    #[prost(message, required, tag = 2)]
    ballot: Ballot,
}

#[derive(prost::Message)]
struct Promise {
    #[prost(message, required, tag = 1)]
    ballot: Ballot,
    #[prost(fixed64, tag = 2)]
    disk: u64,
    #[prost(message, optional, tag = 3)]
    accepted: Option<Proposal>,
}

#[derive(prost::Message)]
struct Accept {
    #[prost(message, optional, tag = 1)]
    after: Option<QuorumId>,
    #[prost(message, required, tag = 2)]
    proposal: Proposal,
}

#[derive(prost::Message)]
struct Accepted {
    #[prost(message, required, tag = 1)]
    ballot: Ballot,
    #[prost(fixed64, tag = 2)]
    disk: u64,
}

#[derive(prost::Message)]
struct Outbid {
    #[prost(message, required, tag = 1)]
    ballot: Ballot,
    #[prost(uint64, tag = 2)]
    round: u64,
}

#[derive(prost::Message)]
struct Ballot {
    #[prost(uint64, tag = 1)]
    round: u64,
    #[prost(message, required, tag = 2)]
    proposer: Peer,
}

#[derive(prost::Message)]
struct Proposal {
    #[prost(message, required, tag = 1)]
    ballot: Ballot,
    #[prost(message, required, tag = 2)]
    value: Configuration,
}

#[derive(prost::Message)]
pub(super) struct Configuration {
    #[prost(message, required, tag = 1)]
    id: QuorumId,
    #[prost(message, required, tag = 2)]
    voters: Voters,
    #[prost(message, optional, tag = 3)]
    next: Option<Voters>,
    #[prost(message, required, tag = 4)]
    floor: Floor,
    #[prost(uint64, tag = 5)]
    founded: u64,
    #[prost(fixed64, repeated, tag = 6)]
    succeeds: Vec<u64>,
}

#[derive(prost::Message)]
struct Voters {
    #[prost(message, repeated, tag = 1)]
    voters: Vec<Voter>,
}

#[derive(prost::Message)]
struct Voter {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(fixed64, optional, tag = 2)]
    disk: Option<u64>,
}

#[derive(prost::Message)]
struct Floor {
    #[prost(uint64, tag = 1)]
    lease: u64,
    #[prost(uint64, tag = 2)]
    arbiter: u64,
}

impl Membership {
    pub(super) fn new(message: &MembershipMessage) -> Self {
        let kind = match message {
            MembershipMessage::RollCall { number, names } => {
                Kind::RollCall(RollCall { number: *number, names: texts(names) })
            }
            MembershipMessage::Present { number, presence } => {
                Kind::Present(Present::new(*number, presence))
            }
            MembershipMessage::Prepare { after, ballot } => Kind::Prepare(Prepare {
                after: after.map(QuorumId::new),
                ballot: Ballot::new(ballot),
            }),
            MembershipMessage::Promise { ballot, disk, accepted } => Kind::Promise(Promise {
                ballot: Ballot::new(ballot),
                disk: disk.0,
                accepted: accepted.as_ref().map(Proposal::new),
            }),
            MembershipMessage::Accept { after, proposal } => Kind::Accept(Accept {
                after: after.map(QuorumId::new),
                proposal: Proposal::new(proposal),
            }),
            MembershipMessage::Accepted { ballot, disk } => {
                Kind::Accepted(Accepted { ballot: Ballot::new(ballot), disk: disk.0 })
            }
            MembershipMessage::Outbid { ballot, round } => {
                Kind::Outbid(Outbid { ballot: Ballot::new(ballot), round: *round })
            }
        };
        Self { kind: Some(kind) }
    }

    pub(super) fn read(self) -> Result<MembershipMessage> {
        Ok(match known(self.kind)? {
            Kind::RollCall(RollCall { number, names }) => {
                MembershipMessage::RollCall { number, names: each(names, name)? }
            }
            Kind::Present(present) => {
                MembershipMessage::Present { number: present.number, presence: present.read()? }
            }
            Kind::Prepare(Prepare { after, ballot }) => MembershipMessage::Prepare {
                after: after.map(QuorumId::read).transpose()?,
                ballot: ballot.read()?,
            },
            Kind::Promise(Promise { ballot, disk, accepted }) => MembershipMessage::Promise {
                ballot: ballot.read()?,
                disk: DiskId(disk),
                accepted: accepted.map(Proposal::read).transpose()?,
            },
            Kind::Accept(Accept { after, proposal }) => MembershipMessage::Accept {
                after: after.map(QuorumId::read).transpose()?,
                proposal: proposal.read()?,
            },
            Kind::Accepted(Accepted { ballot, disk }) => {
                MembershipMessage::Accepted { ballot: ballot.read()?, disk: DiskId(disk) }
            }
            Kind::Outbid(Outbid { ballot, round }) => {
                MembershipMessage::Outbid { ballot: ballot.read()?, round: counter(round)? }
            }
        })
    }
}

impl Present {
    fn new(number: u64, presence: &model::Presence) -> Self {
        let &model::Presence {
            disk,
            history,
            highest,
            bound_for,
            longest_lease,
            ref founders,
            clock,
        } = presence;
        let history = match history {
            model::History::Abstaining => History::Abstaining(()),
            model::History::Waiting => History::Waiting(()),
            model::History::Empty => History::Empty(()),
            model::History::Inherited => History::Inherited(()),
            model::History::Voter(quorum) => History::Voter(QuorumId::new(quorum)),
        };
        Self {
            number,
            disk: disk.map(|disk| disk.0),
            highest: Floor::new(highest),
            bound_for_ns: nanos(bound_for),
            history: Some(history),
            longest_lease_ns: nanos(longest_lease),
            founders: texts(&**founders),
            clock,
        }
    }

    fn read(self) -> Result<model::Presence> {
        Ok(model::Presence {
            disk: self.disk.map(DiskId),
            history: match known(self.history)? {
                History::Abstaining(()) => model::History::Abstaining,
                History::Waiting(()) => model::History::Waiting,
                History::Empty(()) => model::History::Empty,
                History::Inherited(()) => model::History::Inherited,
                History::Voter(quorum) => model::History::Voter(quorum.read()?),
            },
            highest: self.highest.read()?,
            bound_for: binding(self.bound_for_ns)?,
            longest_lease: values::lease(self.longest_lease_ns)?,
            founders: Arc::new(each(self.founders, name)?),
            clock: token(self.clock)?,
        })
    }
}

impl Ballot {
    fn new(ballot: &model::Ballot) -> Self {
        Self { round: ballot.round, proposer: Peer::new(&ballot.proposer) }
    }

    fn read(self) -> Result<model::Ballot> {
        Ok(model::Ballot { round: counter(self.round)?, proposer: self.proposer.read()? })
    }
}

impl Proposal {
    fn new(proposal: &model::Proposal) -> Self {
        Self { ballot: Ballot::new(&proposal.ballot), value: Configuration::new(&proposal.value) }
    }

    fn read(self) -> Result<model::Proposal> {
        Ok(model::Proposal { ballot: self.ballot.read()?, value: Arc::new(self.value.read()?) })
    }
}

impl Configuration {
    pub(super) fn new(configuration: &configuration::Configuration) -> Self {
        let configuration::Configuration { quorum, floor, founded, succeeds } = configuration;
        Self {
            id: QuorumId::new(quorum.id),
            voters: Voters::new(&quorum.voters),
            next: quorum.next.as_ref().map(Voters::new),
            floor: Floor::new(*floor),
            founded: *founded,
            succeeds: succeeds.clone(),
        }
    }

    pub(super) fn read(self) -> Result<configuration::Configuration> {
        let Self { id, voters, next, floor, founded, succeeds } = self;
        let next = next.map(Voters::read).transpose()?;
        let quorum = Quorum { id: id.read()?, voters: voters.read()?, next };
        Ok(configuration::Configuration { quorum, floor: floor.read()?, founded, succeeds })
    }
}

impl Voters {
    fn new(voters: &lease::Voters) -> Self {
        let voters = voters
            .iter()
            .map(|(name, disk)| Voter { name: name.to_string(), disk: disk.map(|disk| disk.0) });
        Self { voters: voters.collect() }
    }

    fn read(self) -> Result<lease::Voters> {
        require(!self.voters.is_empty(), "an empty set of voters")?;
        each(self.voters, |voter| Ok((name(voter.name)?, voter.disk.map(DiskId))))
    }
}

impl Floor {
    fn new(configuration::Floor { lease, arbiter }: configuration::Floor) -> Self {
        Self { lease, arbiter }
    }

    fn read(self) -> Result<configuration::Floor> {
        Ok(configuration::Floor { lease: token(self.lease)?, arbiter: token(self.arbiter)? })
    }
}
