//! Which cluster this node belongs to, and in what role.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::configuration::{Configuration, TokenClock};
use crate::journal::{Journal, Version};
use crate::lease::{QuorumId, Timing, VoterId};
use crate::message::{Hello, History};
use crate::peer::{DiskId, Name, Peer};
use crate::record::MembershipRecord;
use crate::rule::Rule;
use crate::settings::{GrantedBy, Settings};
use crate::time::Time;
use crate::voting::VotingTerms;

/// For how long a node remembers that it has met a cluster as a stranger, which is more than it takes
/// to be dialled again.
const STRANGER_MEMORY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Identity {
    pub(super) me: Peer,
    /// It holds no configuration until the disk has a part in one.
    pub(super) record: MembershipRecord,
    /// The version that holds that record.
    pub(super) version: Version,
    configuration: Option<Arc<Configuration>>,
    pub(super) founders: Arc<BTreeSet<Name>>,
    pub(super) rejoin: bool,
    pub(super) is_client: bool,
    pub(super) clock: TokenClock,
    pub(super) token_floor: u64,
    /// The longest lease that it grants, and so until when one that it has forgotten may be valid.
    pub(super) longest_lease: Duration,
    pub(super) unbound_from: Time,
    /// Until when it says that it is a stranger, and until when it founds nothing for that reason.
    pub(super) stranger_until: Time,
    pub(super) abstains_until: Time,
}

/// What a node is in its configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Its name is no voter's, or it has no configuration.
    Outside,
    /// Its name and disk are a voter's.
    Recorded,
    /// Its name is a voter's, but its disk is not on record.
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
        let inherited = record.inherited.as_ref().filter(|_| record.configuration.is_none());
        let founders = match &settings.granted_by {
            GrantedBy::Voters(given) => Arc::new(inherited.unwrap_or(given).clone()),
            GrantedBy::Store(_) => Arc::default(),
        };
        let longest_lease = settings.longest_lease.max(settings.timing.lease);
        let wait = match Rule::FoundingWait.holds() {
            true => Timing::longest_binding(longest_lease),
            false => Duration::ZERO,
        };
        Self {
            me: settings.me.clone(),
            configuration: record
                .configuration
                .clone()
                .filter(|_| matches!(settings.granted_by, GrantedBy::Voters(_))),
            record,
            version,
            founders,
            rejoin: settings.rejoin,
            is_client: settings.is_client,
            clock: TokenClock::new(now, settings.since_2020),
            token_floor: settings.token_floor,
            longest_lease,
            unbound_from: now + wait,
            stranger_until: Time::ZERO,
            abstains_until: Time::ZERO,
        }
    }

    pub(super) fn configuration(&self) -> Option<&Arc<Configuration>> {
        self.configuration.as_ref()
    }

    fn voter(&self) -> Option<VoterId> {
        Some(VoterId { name: self.me.name.clone(), disk: self.record.disk? })
    }

    pub(super) fn role_in(&self, configuration: &Configuration) -> Role {
        let quorum = &configuration.quorum;
        if self.voter().is_some_and(|own| quorum.sets().any(|set| set.records(&own))) {
            Role::Recorded
        } else if quorum.names().any(|name| *name == self.me.name) {
            Role::Wiped
        } else {
            Role::Outside
        }
    }

    pub(super) fn role(&self) -> Role {
        self.configuration.as_ref().map_or(Role::Outside, |known| self.role_in(known))
    }

    pub(super) fn is_voter(&self) -> bool {
        self.record.configuration.is_some() && self.role() == Role::Recorded
    }

    /// Whether it could help to found a cluster, now or after its wait.
    pub(super) fn is_founder(&self) -> bool {
        let is_free = !self.rejoin || self.record.inherited.is_some();
        self.record.configuration.is_none()
            && self.record.disk.is_some()
            && is_free
            && self.founders.contains(&self.me.name)
            && self.configuration.as_ref().is_none_or(|known| self.has_the_founders(known))
    }

    /// If not, its voters may have succeeded the founders, and be out of reach.
    fn has_the_founders(&self, known: &Configuration) -> bool {
        BTreeSet::from_iter(known.quorum.names()).into_iter().eq(&*self.founders)
    }

    pub(super) fn history(&self, now: Time) -> History {
        match &self.configuration {
            Some(known) if self.is_voter() => History::Voter(known.quorum.id),
            _ if !self.is_founder() || now < self.abstains_until => History::Abstaining,
            _ if self.record.inherited.is_some() => History::Inherited,
            _ if now < self.unbound_from => History::Waiting,
            _ => History::Empty,
        }
    }

    /// Whether it is an acceptor of the configuration `after` this one, or of the founding.
    pub(super) fn accepts(&self, now: Time, after: Option<QuorumId>) -> bool {
        match (after, self.history(now)) {
            (None, History::Empty | History::Inherited) => true,
            (Some(after), History::Voter(own)) => after == own,
            _ => false,
        }
    }

    /// On what terms it votes on leases.
    pub(super) fn terms(&self) -> Option<VotingTerms> {
        let (known, voter) = (self.configuration.as_ref()?, self.voter()?);
        if self.record.configuration.is_none() || !known.quorum.counts(&voter) {
            return None;
        }
        let version =
            if Rule::StoreConfiguration.holds() { self.version } else { Version::default() };
        let (quorum, floor, Self { clock, longest_lease, .. }) =
            (known.quorum.id, known.floor, self);
        Some(VotingTerms {
            voter,
            quorum,
            floor,
            clock: *clock,
            longest_lease: *longest_lease,
            version,
        })
    }

    pub(super) fn hello(&self) -> Hello {
        Hello {
            configuration: self.configuration.clone(),
            founders: if self.configuration.is_none() || self.is_founder() {
                (*self.founders).clone()
            } else {
                BTreeSet::new()
            },
            disk: self.record.disk,
            rejoin: self.rejoin,
            is_client: self.is_client,
        }
    }

    pub(super) fn meet_as_stranger(&mut self, now: Time, known: Option<&Configuration>) {
        self.stranger_until = now + STRANGER_MEMORY;
        if !known.is_some_and(|known| self.has_the_founders(known)) {
            self.abstains_until = self.stranger_until;
        }
    }

    /// Takes `configuration` in place of the one that it knows.
    pub(super) fn adopt(&mut self, configuration: Arc<Configuration>, journal: &mut Journal) {
        // Nodes without a disk can tell of a cluster that is gone. A voter's disk that has no part
        // in it yet stays empty, and so free to found the next.
        let is_own = match self.role_in(&configuration) {
            _ if self.record.configuration.is_some() => true,
            Role::Outside | Role::Recorded => true,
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
