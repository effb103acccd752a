//! Format 2. Postcard writes fields in order and without names, so none here may move.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::configuration::{self, Floor};
use crate::lease::{self, Quorum, QuorumId, VoterState};
use crate::message;
use crate::peer::{DiskId, Name, Peer};
use crate::record::{self as model, MembershipRecord, VotesRecord};

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    disk: Option<u64>,
    inherited: Option<BTreeSet<Name>>,
    configuration: Option<Configuration>,
    promised: Option<Ballot>,
    accepted: Option<(Ballot, Configuration)>,
    votes: Vec<Vote>,
    forgotten: u64,
    departures: Vec<Name>,
}

#[derive(Serialize, Deserialize)]
struct Configuration {
    cluster: u64,
    number: u64,
    voters: Voters,
    next: Option<Voters>,
    lease_floor: u64,
    arbiter_floor: u64,
    founded: u64,
    succeeds: Vec<u64>,
}

/// Each name, with its disk.
type Voters = Vec<(Name, Option<u64>)>;

#[derive(Serialize, Deserialize)]
struct Ballot {
    round: u64,
    proposer: Name,
    incarnation: u64,
}

#[derive(Serialize, Deserialize)]
struct Vote {
    slot: Slot,
    highest: u64,
    grant: Option<Grant>,
}

#[derive(Serialize, Deserialize)]
enum Slot {
    Leader,
    Arbiter,
    Session(Name),
}

#[derive(Serialize, Deserialize)]
struct Grant {
    holder: Name,
    incarnation: u64,
    token: u64,
    lasts: Duration,
}

impl From<&model::Record> for Record {
    fn from(model::Record { membership, votes, departures }: &model::Record) -> Self {
        let MembershipRecord { disk, inherited, configuration, promised, accepted } = membership;
        let VotesRecord { slots, forgotten, declared: _ } = votes;
        let proposal = |proposal: &message::Proposal| {
            (Ballot::new(&proposal.ballot), Configuration::new(&proposal.value))
        };
        Self {
            disk: disk.map(|disk| disk.0),
            inherited: inherited.clone(),
            configuration: configuration.as_deref().map(Configuration::new),
            promised: promised.as_ref().map(Ballot::new),
            accepted: accepted.as_ref().map(proposal),
            votes: slots.iter().map(Vote::new).collect(),
            forgotten: *forgotten,
            departures: departures.iter().cloned().collect(),
        }
    }
}

impl From<Record> for model::Record {
    fn from(record: Record) -> Self {
        let proposal = |(ballot, value): (Ballot, Configuration)| message::Proposal {
            ballot: ballot.read(),
            value: value.read(),
        };
        let membership = MembershipRecord {
            disk: record.disk.map(DiskId),
            inherited: record.inherited,
            configuration: record.configuration.map(Configuration::read),
            promised: record.promised.map(Ballot::read),
            accepted: record.accepted.map(proposal),
        };
        let slots = record.votes.into_iter().map(Vote::read).collect();
        let votes = VotesRecord { slots, forgotten: record.forgotten, ..VotesRecord::default() };
        Self { membership, votes, departures: record.departures.into_iter().collect() }
    }
}

impl Configuration {
    fn new(configuration: &configuration::Configuration) -> Self {
        let configuration::Configuration { quorum, floor, founded, succeeds } = configuration;
        let voters = |set: &lease::Voters| {
            set.iter().map(|(name, disk)| (name.clone(), disk.map(|disk| disk.0))).collect()
        };
        Self {
            cluster: quorum.id.cluster,
            number: quorum.id.number,
            voters: voters(&quorum.voters),
            next: quorum.next.as_ref().map(voters),
            lease_floor: floor.lease,
            arbiter_floor: floor.arbiter,
            founded: *founded,
            succeeds: succeeds.clone(),
        }
    }

    fn read(self) -> Arc<configuration::Configuration> {
        let voters =
            |set: Voters| set.into_iter().map(|(name, disk)| (name, disk.map(DiskId))).collect();
        let id = QuorumId { cluster: self.cluster, number: self.number };
        Arc::new(configuration::Configuration {
            quorum: Quorum { id, voters: voters(self.voters), next: self.next.map(voters) },
            floor: Floor { lease: self.lease_floor, arbiter: self.arbiter_floor },
            founded: self.founded,
            succeeds: self.succeeds,
        })
    }
}

impl Ballot {
    fn new(message::Ballot { round, proposer }: &message::Ballot) -> Self {
        Self { round: *round, proposer: proposer.name.clone(), incarnation: proposer.incarnation }
    }

    fn read(self) -> message::Ballot {
        message::Ballot { round: self.round, proposer: Peer::new(self.proposer, self.incarnation) }
    }
}

impl Vote {
    fn new((slot, VoterState { highest, grant }): (&lease::Slot, &VoterState)) -> Self {
        let slot = match slot {
            lease::Slot::Leader => Slot::Leader,
            lease::Slot::Arbiter => Slot::Arbiter,
            lease::Slot::Session(node) => Slot::Session(node.clone()),
        };
        let grant = grant.clone().map(|lease::Grant { holder, token, lasts }| Grant {
            holder: holder.name,
            incarnation: holder.incarnation,
            token,
            lasts,
        });
        Self { slot, highest: *highest, grant }
    }

    fn read(self) -> (lease::Slot, VoterState) {
        let slot = match self.slot {
            Slot::Leader => lease::Slot::Leader,
            Slot::Arbiter => lease::Slot::Arbiter,
            Slot::Session(node) => lease::Slot::Session(node),
        };
        let grant = self.grant.map(|Grant { holder, incarnation, token, lasts }| lease::Grant {
            holder: Peer::new(holder, incarnation),
            token,
            lasts,
        });
        (slot, VoterState { highest: self.highest, grant })
    }
}
