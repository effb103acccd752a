//! A roll call: asking nodes whether they are there, and which disk each of them has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::configuration::Floor;
use crate::lease::{VoterId, Voters};
use crate::message::{Body, History, MembershipMessage, Presence};
use crate::outbox::{Outbox, To};
use crate::peer::{DiskId, Name};
use crate::time::Time;

#[derive(Debug)]
pub(super) struct RollCall {
    number: u64,
    names: BTreeSet<Name>,
    pub(super) began: Time,
    pub(super) until: Time,
    ask_at: Time,
    interval: Duration,
    /// Namesakes have an entry each.
    present: BTreeMap<(Name, Option<DiskId>), Entry>,
    /// The highest tokens of those present, and when all their grants will have run out.
    pub(super) highest: Floor,
    pub(super) unbound_at: Time,
    /// The longest lease that any of them grants.
    pub(super) longest_lease: Duration,
}

/// The latest answer of one node.
#[derive(Debug)]
struct Entry {
    history: History,
    founders: Arc<BTreeSet<Name>>,
    clock: u64,
}

/// Begins roll calls and Paxos rounds, each of which has the same time.
#[derive(Debug)]
pub(super) struct Caller {
    calls: u64,
    pub(super) timeout: Duration,
}

impl Caller {
    pub(super) fn new(lease: Duration) -> Self {
        let timeout = (lease / 2).clamp(Duration::from_millis(500), Duration::from_secs(2));
        Self { calls: 0, timeout }
    }

    pub(super) fn calls(&self) -> u64 {
        self.calls
    }

    pub(super) fn call(&mut self, now: Time, names: BTreeSet<Name>, out: &mut Outbox) -> RollCall {
        self.calls += 1;
        let (number, until) = (self.calls, now + self.timeout);
        let (present, highest) = Default::default();
        let mut roll = RollCall {
            number,
            names,
            began: now,
            until,
            ask_at: now,
            interval: self.timeout / 4,
            present,
            highest,
            unbound_at: now,
            longest_lease: Duration::ZERO,
        };
        roll.advance(now, out);
        roll
    }
}

impl RollCall {
    pub(super) fn wake_at(&self) -> Time {
        self.ask_at.min(self.until)
    }

    /// Asks, a few times in all, since a node may be just starting or its link just coming up.
    pub(super) fn advance(&mut self, now: Time, out: &mut Outbox) {
        if now >= self.ask_at && now < self.until {
            let message =
                MembershipMessage::RollCall { number: self.number, names: self.names.clone() };
            out.post(To::All { retry: true }, Body::Membership(message));
            self.ask_at = now + self.interval;
        }
    }

    /// More nodes are in reach, and may not be for long.
    pub(super) fn ask_now(&mut self) {
        self.ask_at = Time::ZERO;
    }

    pub(super) fn handle_present(
        &mut self,
        now: Time,
        from: &Name,
        number: u64,
        presence: &Presence,
    ) {
        if number == self.number && self.names.contains(from) {
            let &Presence { disk, history, ref founders, clock, .. } = presence;
            let entry = Entry { history, founders: founders.clone(), clock };
            self.present.insert((from.clone(), disk), entry);
            self.longest_lease = self.longest_lease.max(presence.longest_lease);
            self.highest = self.highest.max(presence.highest);
            self.unbound_at = self.unbound_at.max(now + presence.bound_for);
        }
    }

    /// The disks of the nodes that have answered to `name`.
    pub(super) fn disks(&self, name: &Name) -> impl Iterator<Item = Option<DiskId>> {
        let namesakes = (name.clone(), None)..=(name.clone(), Some(DiskId(u64::MAX)));
        self.present.range(namesakes).map(|((_, disk), _)| *disk)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.names.iter().all(|name| self.disks(name).next().is_some())
    }

    /// Those present that have a disk.
    pub(super) fn voters(&self) -> impl Iterator<Item = (VoterId, History)> {
        self.present.iter().filter_map(|((name, disk), entry)| {
            Some((VoterId { name: name.clone(), disk: (*disk)? }, entry.history))
        })
    }

    /// Whether anybody present votes in some cluster.
    pub(super) fn has_voter(&self) -> bool {
        self.voters().any(|(_, history)| matches!(history, History::Voter(_)))
    }

    /// Each node that is present, with the founders that its settings name.
    pub(super) fn lists(&self) -> impl Iterator<Item = (&Name, &BTreeSet<Name>)> {
        self.present.iter().map(|((name, _), entry)| (name, &*entry.founders))
    }

    /// Those of `founders` that are present with that very list, and with one of these `histories`.
    pub(super) fn founders(&self, founders: &BTreeSet<Name>, histories: &[History]) -> Voters {
        let fitting = self.present.iter().filter(|((name, _), entry)| {
            founders.contains(name)
                && *entry.founders == *founders
                && histories.contains(&entry.history)
        });
        fitting.map(|(key, _)| key.clone()).collect()
    }

    /// The highest token that the clocks of most of those present have reached.
    pub(super) fn clock(&self) -> u64 {
        let mut clocks = Vec::from_iter(self.present.values().map(|entry| entry.clock));
        clocks.sort_unstable();
        clocks.get(clocks.len().saturating_sub(1) / 2).copied().unwrap_or_default()
    }

    /// Those of `set` that are present with their recorded disks, and have stored a configuration
    /// with at least this `number`.
    pub(super) fn intact(&self, set: &Voters, number: u64) -> Voters {
        let is_intact = |(voter, history): &(VoterId, History)| {
            set.records(voter) && matches!(history, History::Voter(own) if own.number >= number)
        };
        self.voters().filter(is_intact).map(|(voter, _)| (voter.name, Some(voter.disk))).collect()
    }
}
