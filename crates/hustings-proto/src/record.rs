//! All that a node keeps across restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::configuration::Configuration;
use crate::declaration::Declaration;
use crate::lease::{Quorum, Slot, VoterState};
use crate::locks::Departures;
use crate::message::{Ballot, Proposal};
use crate::peer::{DiskId, Name};

/// What a node keeps across restarts. It is always written whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub(crate) membership: MembershipRecord,
    pub(crate) votes: VotesRecord,
    pub(crate) departures: Departures,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct MembershipRecord {
    /// `None` only in a record that was read from format 1, until the node stores it again.
    pub(crate) disk: Option<DiskId>,
    /// The voters with which this disk voted under format 1, if it has all its votes from then.
    pub(crate) inherited: Option<BTreeSet<Name>>,
    pub(crate) configuration: Option<Arc<Configuration>>,
    /// As a Paxos acceptor of the configuration after that one, or of the founding.
    pub(crate) promised: Option<Ballot>,
    pub(crate) accepted: Option<Proposal>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct VotesRecord {
    pub(crate) slots: BTreeMap<Slot, VoterState>,
    /// The sessions among those that are known to keep to some keys.
    pub(crate) declared: BTreeMap<Slot, Declaration>,
    /// The highest token of all the sessions that have been forgotten.
    pub(crate) forgotten: u64,
}

impl Record {
    /// What every node begins with in a cluster that is known to be new, as one inside a single
    /// process is. It needs no founding, and its tokens start from 1.
    pub fn of_new_cluster(voters: impl IntoIterator<Item = Name>) -> Self {
        let configuration = Configuration { quorum: Quorum::of(voters), ..Default::default() };
        let (disk, configuration) = (Some(DiskId::default()), Some(Arc::new(configuration)));
        Self {
            membership: MembershipRecord { disk, configuration, ..Default::default() },
            ..Self::default()
        }
    }

    /// Whether the node has ever been in a cluster, and so needs no founders or rejoining.
    pub fn has_cluster(&self) -> bool {
        self.membership.configuration.is_some() || self.membership.inherited.is_some()
    }
}
