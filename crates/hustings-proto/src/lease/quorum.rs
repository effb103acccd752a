//! Whose votes count, and how many are enough.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::peer::{DiskId, Name};
use crate::rule::Rule;

/// A voter is a name and a disk.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VoterId {
    /// The node's name.
    pub name: Name,
    /// Where it keeps its votes.
    pub disk: DiskId,
}

/// A set of voters: each name, with its disk. A founder that was absent when an earlier release
/// founded its cluster has none on record, and is taken in like a voter that has lost its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Voters(Arc<BTreeMap<Name, Option<DiskId>>>);

impl Voters {
    /// The names, in order.
    pub fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        self.0.keys()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Name, Option<DiskId>)> {
        self.0.iter().map(|(name, &disk)| (name, disk))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn majority(&self) -> usize {
        self.len() / 2 + 1
    }

    /// The disk of `name`, if that is a voter.
    pub(crate) fn get(&self, name: &str) -> Option<Option<DiskId>> {
        self.0.get(name).copied()
    }

    /// Whether this very disk is recorded under its name.
    pub(crate) fn records(&self, voter: &VoterId) -> bool {
        self.get(&voter.name) == Some(Some(voter.disk))
    }

    /// Whether its vote on a lease counts.
    pub(crate) fn counts(&self, voter: &VoterId) -> bool {
        self.records(voter) || !Rule::DiskMatch.holds() && self.get(&voter.name).is_some()
    }
}

impl FromIterator<(Name, Option<DiskId>)> for Voters {
    fn from_iter<I: IntoIterator<Item = (Name, Option<DiskId>)>>(voters: I) -> Self {
        Self(Arc::new(voters.into_iter().collect()))
    }
}

/// The place of a quorum in the chain of its cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct QuorumId {
    /// The cluster's random identity.
    pub cluster: u64,
    /// Each change of voters adds two: one for the joint quorum, and one for the new set alone.
    pub number: u64,
}

/// The voters of which a lease needs a majority.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quorum {
    /// Every request names it.
    pub id: QuorumId,
    /// The present set.
    pub voters: Voters,
    /// During a change, the next set. The quorum is then *joint*, and needs a majority of each.
    pub next: Option<Voters>,
}

impl Quorum {
    /// The first quorum of a cluster in which each of `names` has the default disk.
    pub fn of(names: impl IntoIterator<Item = Name>) -> Self {
        let voters = names.into_iter().map(|name| (name, Some(DiskId::default()))).collect();
        Self { voters, ..Self::default() }
    }

    pub(crate) fn sets(&self) -> impl Iterator<Item = &Voters> + Clone {
        [&self.voters].into_iter().chain(&self.next)
    }

    /// The names of both sets, each once.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        let added = self.next.iter().flat_map(Voters::names);
        self.voters.names().chain(added.filter(|name| self.voters.get(name).is_none()))
    }

    pub(crate) fn counts(&self, voter: &VoterId) -> bool {
        self.sets().any(|set| set.counts(voter))
    }

    /// Whether `voters`, which have distinct names, include a majority of each set.
    pub(crate) fn is_met_by<'a>(&self, voters: impl Iterator<Item = &'a VoterId> + Clone) -> bool {
        let is_met = |set: &Voters| {
            voters.clone().filter(|voter| set.counts(voter)).count() >= set.majority()
        };
        is_met(&self.voters) && (self.next.iter().all(is_met) || !Rule::JointMajority.holds())
    }

    /// Whether the names that `has` picks would, whatever their disks.
    pub(crate) fn may_be_met(&self, has: impl Fn(&Name) -> bool) -> bool {
        self.sets().all(|set| set.names().filter(|name| has(name)).count() >= set.majority())
    }
}
