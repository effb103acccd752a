//! What the status says of the membership: whether a majority is in reach, and if not, why not.

use std::collections::BTreeSet;

use super::identity::Role;
use super::{Membership, hazard};
use crate::configuration::Configuration;
use crate::lease::{VoterId, Voters};
use crate::message::{History, Member};
use crate::peer::Name;
use crate::status::{Hazard, Obstacle};
use crate::time::Time;

impl Membership {
    /// How the settings of `members` could lead to a second cluster.
    pub(crate) fn hazards(&self, members: &[Member]) -> Vec<Hazard> {
        let Some(known) = self.configuration() else { return Vec::new() };
        let running = members.iter().map(|member| (&member.peer.name, &*member.founders));
        hazard::find(&known.quorum.voters.names().cloned().collect(), running)
    }

    pub(crate) fn is_rejoining(&self) -> bool {
        let is_awaited = self.own.rejoin && self.own.founders.contains(&self.own.me.name);
        self.own.role() == Role::Wiped
            || self.configuration().is_none() && is_awaited && !self.own.is_founder()
    }

    /// Whether `members`, which are in order, include a majority of the voters, or none are needed.
    pub(crate) fn has_quorum(&self, members: &[Member]) -> bool {
        let Some(known) = self.configuration() else { return !self.has_voters };
        known.quorum.sets().all(|set| {
            set.names().filter(|name| votes(set, name, members)).count() >= set.majority()
        })
    }

    /// What this node's membership and that of `members` does to keep a leader from being chosen.
    pub(crate) fn obstacles(&self, now: Time, members: &[Member]) -> Vec<Obstacle> {
        let mut found = Vec::new();
        let mut list = |obstacle: fn(Vec<Name>) -> Obstacle, names: Vec<Name>| {
            found.extend((!names.is_empty()).then(|| obstacle(names)));
        };
        let is_absent = |name: &&Name| namesakes(name, members).next().is_none();
        let strangers = self.strangers.iter().filter(|&(_, &until)| now < until);
        match self.configuration() {
            // A client is in no election, so it does not know who is in reach.
            None if self.own.is_client && self.has_voters => found.push(Obstacle::NoCluster),
            _ if self.own.is_client || self.has_quorum(members) => {}
            Some(known) if is_founding_anew(known, members) => found.push(Obstacle::Founding),
            Some(known) => {
                let names = known.quorum.names();
                let is_wiped =
                    |name: &&Name| !known.quorum.sets().any(|set| votes(set, name, members));
                list(Obstacle::Missing, names.clone().filter(is_absent).cloned().collect());
                list(
                    Obstacle::Wiped,
                    names.filter(|name| !is_absent(name)).filter(is_wiped).cloned().collect(),
                );
                list(Obstacle::Strangers, strangers.map(|(name, _)| name.clone()).collect());
            }
            None if now < self.own.stranger_until => found.push(Obstacle::Stranger),
            None => {
                let founders = &self.own.founders;
                let (present, absent): (Vec<_>, Vec<_>) =
                    founders.iter().cloned().partition(|name| founds(name, founders, members));
                if founders.is_empty() || self.is_rejoining() {
                    found.push(Obstacle::NoCluster);
                } else if absent.is_empty() {
                    found.push(Obstacle::Founding);
                } else {
                    found.push(Obstacle::AbsentFounders { absent, present });
                }
            }
        }
        if self.own.history(now) == History::Waiting {
            found.push(Obstacle::EmptyDisk(self.own.unbound_from));
        }
        found
    }

    /// When the next of those lapses by itself.
    pub(crate) fn next_lapse(&self, now: Time) -> Time {
        let waits =
            self.strangers.values().chain([&self.own.stranger_until, &self.own.unbound_from]);
        waits.copied().filter(|&end| now < end).fold(Time::NEVER, Time::min)
    }
}

/// The `members`, which are in order, that bear `name`.
fn namesakes<'a>(name: &'a Name, members: &'a [Member]) -> impl Iterator<Item = &'a Member> {
    let first = members.partition_point(|member| member.peer.name < *name);
    members[first..].iter().take_while(move |member| member.peer.name == *name)
}

/// Whether one of `members` has started under `name` to found a cluster with these `founders`.
fn founds(name: &Name, founders: &BTreeSet<Name>, members: &[Member]) -> bool {
    namesakes(name, members).any(|member| member.may_found && *member.founders == *founders)
}

/// Whether all voters of the `known` cluster are back with empty disks, and will found its successor.
fn is_founding_anew(known: &Configuration, members: &[Member]) -> bool {
    let (quorum, names) = (&known.quorum, known.quorum.names().cloned().collect());
    let has_disk = |name| quorum.sets().any(|set| votes(set, name, members));
    quorum.names().all(|name| founds(name, &names, members) && !has_disk(name))
}

/// Whether one of `members` casts the vote of `name` in `set`.
fn votes(set: &Voters, name: &Name, members: &[Member]) -> bool {
    let mut disks = namesakes(name, members).filter_map(|member| member.disk);
    disks.any(|disk| set.counts(&VoterId { name: name.clone(), disk }))
}
