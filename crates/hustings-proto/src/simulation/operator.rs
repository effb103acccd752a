//! An operator, who orders changes of the voters, and otherwise does only what the nodes advise.

use std::collections::BTreeSet;

use super::agenda::Event;
use super::observer::{Count, Violation};
use super::plan::{LEASE, name};
use super::world::{Host, World};
use crate::io::{Change, ChangeError, Input};
use crate::peer::Name;
use crate::settings::GrantedBy;
use crate::status::Obstacle;

impl World {
    /// Some of the nodes that have disks.
    pub(super) fn some_voters(&mut self) -> BTreeSet<Name> {
        let able = self.plan.nodes.iter().filter(|settings| settings.has_disk);
        let able = BTreeSet::from_iter(able.map(|settings| settings.me.name.clone()));
        let count = self.plan.dice.pick(&[1, 2, 3, 3, 3, 4, 5]);
        self.plan.dice.some(able, count).into_iter().collect()
    }

    /// Asks `node` for other voters.
    pub(super) fn order(&mut self, node: usize, change: Change) {
        if let Change::Set(voters) | Change::Recover { voters, .. } = &change {
            self.voter_sets.push(voters.clone());
            // Founders that all leave the voters are to be given other settings.
            for node in 0..self.hosts.len() {
                let founders = self.plan.founders(node);
                if founders.len() > 1 && founders.is_disjoint(voters) {
                    self.plan.nodes[node].granted_by = GrantedBy::Voters([].into());
                }
            }
        }
        let user = &mut self.run_mut(node).user;
        (user.orders, user.ordered) = (user.orders + 1, None);
        let call = user.next_call();
        self.soon(node, Event::Input(Input::ChangeVoters(call, change)));
    }

    /// Restarts the nodes that a refusal has named, with the settings that it asks for, and asks again.
    pub(super) fn mend_hazards(&mut self) {
        for asked in 0..self.hosts.len() {
            let ordered = self.hosts[asked].run.as_mut().map(|run| &mut run.user.ordered);
            let is_hazard = |result: &mut _| matches!(result, Err(ChangeError::Hazard(_)));
            let Some(Err(ChangeError::Hazard(hazard))) =
                ordered.and_then(|it| it.take_if(is_hazard))
            else {
                continue;
            };
            self.observer.counts.note(Count::HazardsMended);
            let voters = BTreeSet::from_iter(hazard.voters);
            // A list of founders that are not yet the voters must not be given to all of them.
            let joins = voters.iter().all(|voter| {
                hazard.nodes.contains(voter) || {
                    (0..self.hosts.len())
                        .any(|node| name(node) == *voter && self.plan.founders(node) == voters)
                }
            });
            let list = if joins || self.plan.dice.one_in(3) { [].into() } else { voters.clone() };
            for node in 0..self.hosts.len() {
                if hazard.nodes.contains(&self.plan.nodes[node].me.name) {
                    self.plan.nodes[node].granted_by = GrantedBy::Voters(list.clone());
                    self.restart(node);
                }
            }
            self.order(asked, Change::Set(voters));
        }
    }

    /// Whether the disks and settings leave the nodes no safe way to a cluster that all are in.
    fn needs_operator(&self) -> bool {
        let nodes = || 0..self.hosts.len();
        let stored = self.hosts.iter().filter_map(Host::configuration);
        let Some(newest) = self.newest() else {
            let founds = |founders: &BTreeSet<Name>, node: usize| {
                let (status, settings) = (&self.run(node).status, &self.plan.nodes[node]);
                let is_current = status.cluster.is_none()
                    || status.next_voters.is_none() && status.voters.iter().eq(founders);
                self.plan.founders(node) == *founders && !settings.rejoin && is_current
            };
            let lists = BTreeSet::from_iter(nodes().map(|node| self.plan.founders(node)));
            // Neighbours with different lists do not link.
            return lists.iter().filter(|list| !list.is_empty()).count() != 1
                || !lists.iter().any(|founders| {
                    let mut own = nodes().filter(|&node| founders.contains(&name(node)));
                    !founders.is_empty() && own.all(|node| founds(founders, node))
                });
        };
        let voters = &newest.quorum.voters;
        let is_intact = |&node: &usize| {
            let disk = self.hosts[node].disk.as_ref().and_then(|record| record.membership.disk);
            disk.is_some() && voters.get(&name(node)) == Some(disk)
        };
        2 * nodes().filter(is_intact).count() < voters.len()
            || stored.into_iter().any(|each| each.cluster() != newest.cluster())
    }

    /// The cluster has not mended itself. That must be for want of an operator, and the nodes must
    /// say what to do.
    pub(super) fn follow_advice(&mut self) -> Result<(), Violation> {
        if !self.needs_operator() {
            return Err(Violation::Stalled { awaiting: "settled voters" });
        }
        let members = self.plan.members();
        if self.now() < self.other_cluster_met + 2 * LEASE {
            let newest = self.newest().map(|newest| newest.cluster());
            for node in 0..self.hosts.len() {
                let cluster = self.run(node).status.cluster;
                if cluster.is_some() && cluster != newest {
                    self.wipe(node, true);
                }
            }
            return Ok(());
        }
        let asked = self.plan.dice.pick(&members);
        let obstacle = self.run(asked).status.obstacles.first().cloned();
        let advice = obstacle.as_ref().and_then(|it| it.describe(self.now())).unwrap_or_default();
        self.agenda.tell(format_args!("ADVICE of n{asked}: {advice}"));
        if advice.contains("--recover") {
            self.observer.counts.note(Count::AdvisedRecoveries);
            let voters = match obstacle {
                Some(Obstacle::AbsentFounders { present, .. }) => present.into_iter().collect(),
                _ => self.some_voters(),
            };
            self.order(asked, Change::Recover { voters, token_floor: 0 });
        } else if advice.contains("`--voters`") {
            self.observer.counts.note(Count::AdvisedFoundings);
            let founders = self.some_voters();
            for node in members {
                let settings = &mut self.plan.nodes[node];
                (settings.granted_by, settings.rejoin) =
                    (GrantedBy::Voters(founders.clone()), false);
                self.restart(node);
            }
        } else {
            return Err(Violation::Stalled { awaiting: "advice" });
        }
        Ok(())
    }
}
