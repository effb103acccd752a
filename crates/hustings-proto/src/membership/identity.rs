//! Which cluster this node is in, and as what.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::configuration::{Configuration, Floor, TokenClock};
use crate::journal::{Journal, Version};
use crate::lease::{QuorumId, Timing, VoterId};
use crate::message::{Hello, History};
use crate::peer::{DiskId, Name, Peer};
use crate::record::MembershipRecord;
use crate::rule::Rule;
use crate::settings::{Grantor, Settings};
use crate::time::Time;
use crate::voting::Franchise;

/// A node that has met a cluster as a stranger founds no other for this long, which is more than it
/// takes to be dialled again.
const STRANGER_MEMORY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Identity {
    pub(super) me: Peer,
    /// It holds no configuration until the disk has a part in one.
    pub(super) record: MembershipRecord,
    /// The version that holds that record.
    pub(super) version: Version,
    configuration: Option<Arc<Configuration>>,
    pub(super) founders: BTreeSet<Name>,
    pub(super) rejoin: bool,
    is_client: bool,
    clock: TokenClock,
    token_floor: u64,
    /// For how long a forgotten grant may bind, and so until when from this run's start.
    pub(super) longest_binding: Duration,
    pub(super) unbound_from: Time,
    pub(super) stranger_until: Time,
}

/// What a node is in its configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Its name is no voter's, or it has no configuration.
    Outside,
    /// Its name and disk are a voter's.
    Recorded,
    /// Its name is a voter's that has no disk yet.
    Unrecorded,
    /// Its name is a voter's that has another disk.
    Wiped,
}

impl Identity {
    pub(super) fn start(
        now: Time,
        settings: &Settings,
        mut record: MembershipRecord,
        journal: &mut Journal,
    ) -> Self {
        let mut version = Version::default();
        if record.disk.is_none() && settings.has_disk {
            (record.disk, version) = (Some(DiskId(settings.me.incarnation)), journal.change());
        }
        let founders = match &settings.grantor {
            Grantor::Voters(given) => record.inherited.as_ref().unwrap_or(given).clone(),
            Grantor::Store => BTreeSet::new(),
        };
        let longest = Timing::longest_binding(settings.longest_lease);
        let longest_binding = settings.timing.binding().max(longest);
        let wait =
            if Rule::FoundingWait.holds() { longest_binding } else { Duration::from_nanos(1) };
        Self {
            me: settings.me.clone(),
            configuration: record
                .configuration
                .clone()
                .filter(|_| settings.grantor != Grantor::Store),
            record,
            version,
            founders,
            rejoin: settings.rejoin,
            is_client: settings.is_client,
            clock: TokenClock::new(now, settings.since_2020),
            token_floor: settings.token_floor,
            longest_binding,
            unbound_from: now + wait,
            stranger_until: Time::ZERO,
        }
    }

    pub(super) fn configuration(&self) -> Option<&Arc<Configuration>> {
        self.configuration.as_ref()
    }

    pub(super) fn clock(&self) -> TokenClock {
        self.clock
    }

    /// The floor of a cluster that is founded now.
    pub(super) fn founding_floor(&self, now: Time) -> Floor {
        let clock = if Rule::ClockFloor.holds() { self.clock.read(now) } else { 0 };
        Floor::at(clock.max(self.token_floor))
    }

    fn voter(&self) -> Option<VoterId> {
        Some(VoterId { name: self.me.name.clone(), disk: self.record.disk? })
    }

    pub(super) fn role_in(&self, configuration: &Configuration) -> Role {
        let disks = || configuration.quorum.sets().filter_map(|set| set.get(&self.me.name));
        match self.record.disk {
            _ if configuration.has_other_disk(&self.me.name, self.record.disk) => Role::Wiped,
            Some(own) if disks().any(|disk| disk == Some(own)) => Role::Recorded,
            Some(_) if disks().next().is_some() => Role::Unrecorded,
            _ => Role::Outside,
        }
    }

    pub(super) fn role(&self) -> Role {
        self.configuration.as_ref().map_or(Role::Outside, |known| self.role_in(known))
    }

    pub(super) fn is_voter(&self) -> bool {
        self.record.configuration.is_some()
            && matches!(self.role(), Role::Recorded | Role::Unrecorded)
    }

    /// Whether it waits to hear from a voter of its cluster, before it commits its disk to that.
    pub(super) fn is_tentative(&self) -> bool {
        self.record.configuration.is_none() && self.role() == Role::Unrecorded
    }

    /// Whether it could help to found a cluster, now or after its wait.
    pub(super) fn is_founder(&self) -> bool {
        let is_free = !self.rejoin || self.record.inherited.is_some();
        // Voters that it has heard of may have succeeded its founders, and be out of reach.
        let is_current = |known: &Arc<Configuration>| known.quorum.names().eq(&self.founders);
        self.record.configuration.is_none()
            && self.record.disk.is_some()
            && is_free
            && self.founders.contains(&self.me.name)
            && self.configuration.as_ref().is_none_or(is_current)
    }

    pub(super) fn history(&self, now: Time) -> History {
        match &self.configuration {
            Some(known) if self.is_voter() => History::Voter(known.quorum.id),
            _ if !self.is_founder() || now < self.stranger_until => History::Abstaining,
            _ if self.record.inherited.is_some() => History::Inherited,
            _ if now < self.unbound_from => History::Waiting,
            _ => History::Empty,
        }
    }

    /// Whether it is an acceptor of the configuration `after` this one, or of the founding.
    pub(super) fn accepts(&self, now: Time, after: Option<QuorumId>) -> bool {
        match (after, self.history(now)) {
            (None, History::Empty | History::Inherited) => true,
            (Some(after), History::Voter(own)) => after == own && self.role() == Role::Recorded,
            _ => false,
        }
    }

    /// On what terms it votes on leases.
    ///
    /// A name without a recorded disk may have had one all the same, which voted and was lost before
    /// a majority could record it. So its votes are held to the terms of a founding: it helps nobody
    /// to a new lease until it has waited out the longest one, nor to a token below the clock.
    pub(super) fn franchise(&self, now: Time) -> Option<Franchise> {
        let (known, voter) = (self.configuration.as_ref()?, self.voter()?);
        if self.record.configuration.is_none() || !known.quorum.counts(&voter) {
            return None;
        }
        let (mut floor, mut unbound_from) = (known.floor, Time::ZERO);
        let is_unrecorded = known.quorum.sets().any(|set| set.get(&voter.name) == Some(None));
        if is_unrecorded && self.record.inherited.is_none() {
            // Tokens that were given a start above the clock are not bounded by it.
            let is_bounded = floor.lease <= self.clock.read(now + self.longest_binding);
            unbound_from = if is_bounded { self.unbound_from } else { Time::NEVER };
            floor = floor.max(self.founding_floor(self.unbound_from));
        }
        let version =
            if Rule::StoreConfiguration.holds() { self.version } else { Version::default() };
        Some(Franchise { voter, quorum: known.quorum.id, floor, unbound_from, version })
    }

    pub(super) fn hello(&self) -> Hello {
        Hello {
            configuration: self.configuration.clone(),
            founders: if self.configuration.is_none() {
                self.founders.clone()
            } else {
                BTreeSet::new()
            },
            disk: self.record.disk,
            rejoin: self.rejoin,
            is_client: self.is_client,
        }
    }

    pub(super) fn meet_as_stranger(&mut self, now: Time) {
        self.stranger_until = now + STRANGER_MEMORY;
    }

    /// Takes `configuration` in place of the one that it knows. With `is_alive`, a voter of that
    /// cluster has just answered.
    pub(super) fn adopt(
        &mut self,
        configuration: Arc<Configuration>,
        is_alive: bool,
        journal: &mut Journal,
    ) {
        // Nodes without a disk can tell of a cluster that is gone. A voter's disk that has no part
        // in it yet stays empty, and so free to found the next.
        let is_own = match self.role_in(&configuration) {
            _ if self.record.configuration.is_some() => true,
            Role::Outside | Role::Recorded => true,
            Role::Unrecorded => is_alive,
            Role::Wiped => !Rule::DiskMatch.holds(),
        };
        if is_own && self.record.disk.is_some() {
            self.record.configuration = Some(configuration.clone());
            (self.record.promised, self.record.accepted) = (None, None);
            if Rule::StoreConfiguration.holds() || configuration.quorum.next.is_none() {
                self.version = journal.change();
            }
        }
        self.configuration = Some(configuration);
    }
}
