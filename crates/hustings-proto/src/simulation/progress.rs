//! What must come about once the faults are over.

use std::collections::BTreeSet;
use std::time::Duration;

use super::agenda::{Action, Event};
use super::observer::{Count, Leader, Violation};
use super::plan::{Fault, LEASE, name};
use super::world::{Run, World};
use crate::io::Change;
use crate::limit::Limit;
use crate::message::Purpose;
use crate::peer::Name;

/// Progress that takes more than this many of the longest lease is a stall.
const STALL_LEASES: u32 = 20;
/// An operator may have to empty a stray directory, give the founders their settings, and recover.
const MAX_ADVICE: u32 = 3;

impl World {
    fn time_limit(&self) -> Duration {
        STALL_LEASES * self.plan.longest_lease()
    }

    /// The members around `origin`, without passing `barred`, that first have enough of the nodes
    /// for which `votes` holds to be a majority of each of `sets`.
    fn majority_around(
        &mut self,
        (origin, barred): (usize, Option<usize>),
        sets: &[BTreeSet<Name>],
        votes: impl Fn(&Self, usize) -> bool,
    ) -> Option<Vec<usize>> {
        let mut nodes = vec![origin];
        let is_enough = |world: &Self, nodes: &[usize], set: &BTreeSet<Name>| {
            nodes.iter().filter(|&&node| set.contains(&name(node)) && votes(world, node)).count()
                > set.len() / 2
        };
        while !sets.iter().all(|set| is_enough(self, &nodes, set)) {
            let touching =
                self.network.edges.iter().filter(|edge| {
                    !edge.is_removed && edge.ends.iter().any(|end| nodes.contains(end))
                });
            let is_new = |end: &usize| {
                !nodes.contains(end) && Some(*end) != barred && !self.plan.nodes[*end].is_client
            };
            let next: Vec<_> = touching.flat_map(|edge| edge.ends).filter(is_new).collect();
            nodes.push(*next.get(self.plan.dice.below(next.len().max(1)))?);
        }
        Some(nodes)
    }

    /// Ends the faults, and mends a connected majority of which one node campaigns. The rest stay as
    /// they are, and it must get a leader all the same.
    pub(super) fn require_leader_of_a_majority(&mut self) -> Result<(), Violation> {
        self.is_calm = true;
        self.stop_namesake();
        let (origin, sets) = (self.plan.dice.pick(&self.plan.members()), self.voter_sets.clone());
        let core =
            self.majority_around((origin, None), &sets, |world, node| !world.hosts[node].was_wiped);
        // A founding needs every founder, so a majority is enough only once it knows of one.
        let cluster = |node: usize| Some(self.hosts[node].configuration()?.cluster());
        let is_founded = |core: &Vec<usize>| {
            self.newest().is_some_and(|newest| {
                (0..self.hosts.len()).filter_map(cluster).all(|id| id == newest.cluster())
                    && core
                        .iter()
                        .any(|&node| cluster(node).is_some() && self.is_recorded(node, newest))
            })
        };
        if let Some(core) = core.filter(is_founded) {
            self.heal(&core)?;
            self.act(origin, Action::Campaign);
            self.await_steady_leader(&core)?;
        }
        Ok(())
    }

    /// Heals all. The nodes must agree on a leader and on voters that all vote, and serve every call.
    pub(super) fn require_full_health(&mut self) -> Result<Leader, Violation> {
        self.is_calm = true;
        self.heal_all()?;
        let mut advice = 0;
        while !self.plan.has_store() && !self.run_until(self.time_limit(), Self::is_settled)? {
            advice += 1;
            if advice > MAX_ADVICE {
                return Err(Violation::Stalled { awaiting: "advice that helps" });
            }
            self.follow_advice()?;
        }
        let members = self.plan.members();
        self.await_calls()?;
        let origin = self.plan.dice.pick(&members);
        self.act(origin, Action::Campaign);
        self.await_steady_leader(&members)
    }

    /// Whether all are in one cluster, whose voters all vote and are not about to change.
    fn is_settled(&self) -> bool {
        let Some(newest) = self.newest().filter(|newest| newest.quorum.next.is_none()) else {
            return false;
        };
        self.hosts.iter().enumerate().all(|(node, host)| {
            let Some(Run { status, user, .. }) = &host.run else { return false };
            let record = host.disk.as_ref().map(|record| &record.membership);
            let is_recorded =
                |disk| record.is_some_and(|own| own.disk == disk && own.accepted.is_none());
            status.cluster == Some(newest.cluster())
                && status.next_voters.is_none()
                && user.orders == 0
                && newest.quorum.voters.get(&name(node)).is_none_or(is_recorded)
        })
    }

    /// A broadcast and a gather must miss no member, and every node must get all its resources and
    /// a key.
    pub(super) fn require_every_service(&mut self) -> Result<(), Violation> {
        let members = self.plan.members();
        let node = self.plan.dice.pick(&members);
        self.await_calls()?;
        self.turn(node, [Action::Broadcast, Action::Gather].map(Event::Action))?;
        for node in 0..self.hosts.len() {
            let key = (0..self.plan.keys).next_back().map(Action::Acquire);
            self.turn(node, [Action::LockAll].into_iter().chain(key).map(Event::Action))?;
        }
        self.await_calls()?;
        let user = &self.run(node).user;
        let linked = if self.network.edges[0].is_removed && self.plan.has_store() {
            1
        } else {
            members.len()
        };
        if user.said.as_ref().map(|said| self.observer.hearers(said)) != Some(linked)
            || user.replies != linked
        {
            return Err(Violation::Stalled { awaiting: "word from every node" });
        }
        if self.plan.keys > 0 && self.plan.limits.contains(&Limit::SHARED) {
            self.require_a_writers_turn()?;
        }
        self.wait("watches that show every key free", self.time_limit(), |world| {
            let watches =
                (0..world.hosts.len()).filter_map(|node| world.run(node).user.watched.as_ref());
            watches.into_iter().all(|(keys, is_up_to_date)| keys.is_empty() && *is_up_to_date)
        })
    }

    /// Readers hand a key on to each other so that it is never free. A writer must get it all the same.
    pub(super) fn require_a_writers_turn(&mut self) -> Result<(), Violation> {
        let (members, pace) = (self.plan.members(), self.plan.pace.take());
        let (reader, writer) = (self.plan.dice.pick(&members), self.plan.dice.pick(&members));
        let held = |world: &Self, node, limit| {
            let calls = world.run(node).user.keys.iter();
            let held = calls.filter(|(_, (call, is_granted))| *is_granted && call.limit == limit);
            Vec::from_iter(held.map(|(&call, _)| call))
        };
        self.act(reader, Action::Share(0));
        self.wait("a reader", self.time_limit(), |world| {
            !held(world, reader, Limit::SHARED).is_empty()
        })?;
        self.act(writer, Action::Acquire(0));
        let end = self.now() + self.time_limit();
        while held(self, writer, Limit::ONE).is_empty() {
            if self.now() >= end {
                return Err(Violation::Stalled { awaiting: "a writer's turn" });
            }
            let earlier = held(self, reader, Limit::SHARED);
            self.act(reader, Action::Share(0));
            self.run_for(LEASE / 3)?;
            earlier.into_iter().for_each(|call| self.act(reader, Action::EndCall(call)));
            self.run_for(LEASE / 100)?;
        }
        for node in [reader, writer] {
            for call in Vec::from_iter(self.run(node).user.keys.keys().copied()) {
                self.act(node, Action::EndCall(call));
            }
        }
        self.plan.pace = pace;
        self.await_calls()
    }

    /// Takes away a node that the leader can do without, if there is one, and brings it back. The
    /// leader must keep its term, and a key that it holds, even if that node was the arbiter.
    pub(super) fn require_leader_to_stay(&mut self, leader: Leader) -> Result<(), Violation> {
        let other = self.plan.dice.pick(&self.plan.members());
        let voters = self.run(leader.node).status.voters.iter().cloned().collect();
        if other == leader.node
            || self.majority_around((leader.node, Some(other)), &[voters], |_, _| true).is_none()
        {
            return Ok(());
        }
        self.observer.counts.note(Count::FollowersLost);
        let (pace, has_keys) = (self.plan.pace.take(), self.plan.keys > 0);
        let holds_key =
            move |world: &Self| !has_keys || world.observer.key_holder(world.now(), 0).is_some();
        if has_keys {
            self.act(leader.node, Action::Acquire(0));
            self.wait("a key", self.time_limit(), holds_key)?;
        }
        let fault = self.plan.dice.pick(&[Fault::Pause, Fault::Crash, Fault::Shutdown]);
        self.inflict(fault, other);
        let away = self.plan.dice.up_to(2 * LEASE);
        self.run_for(away)?;
        self.heal_all()?;
        self.run_for(self.plan.longest_lease())?;
        let stays =
            self.observer.leader(self.now()).is_some_and(|present| present.token == leader.token);
        // Users go on starting campaigns, which may outrank the leader.
        if !(stays || self.observer.preempted.contains(&leader.token)) || !holds_key(self) {
            return Err(Violation::Unseated { node: leader.node, other });
        }
        self.plan.pace = pace;
        for call in Vec::from_iter(self.run(leader.node).user.keys.keys().copied()) {
            self.act(leader.node, Action::EndCall(call));
        }
        Ok(())
    }

    /// With all campaigning, kills the leader or cuts it off. Another must follow within two leases,
    /// for at most ten messages of the election a link. The rest must be connected and a majority.
    pub(super) fn require_cheap_failover(&mut self) -> Result<u64, Violation> {
        let members = self.plan.members();
        self.await_calls()?;
        members.iter().for_each(|&node| self.act(node, Action::Campaign));
        self.run_for(3 * self.plan.longest_lease())?;
        let old = self.await_steady_leader(&members)?;
        self.observer.counts.note(Count::Failovers);
        let before = self.traffic[Purpose::Election as usize];
        match self.plan.dice.one_in(2) {
            true => self.stop(old.node),
            false => self.partition(|node| node == old.node),
        }
        let has_successor = |world: &Self| {
            world.observer.leader(world.now()).is_some_and(|new| new.token > old.token)
        };
        self.wait("a successor", 2 * self.plan.longest_lease(), has_successor)?;
        self.run_for(self.plan.longest_lease())?;
        let (messages, links) =
            (self.traffic[Purpose::Election as usize] - before, self.network.edges.len());
        (messages <= 10 * links as u64)
            .then_some(messages)
            .ok_or(Violation::ElectionStorm { messages, links })
    }

    /// A majority of the voters loses its disks. An operator's recovery must bring a leader back.
    pub(super) fn require_recovery(&mut self) -> Result<(), Violation> {
        let (members, voters) = (self.plan.members(), self.run(0).status.voters.clone());
        let lost = members.iter().copied().filter(|&node| voters.contains(&name(node)));
        let lost = self.plan.dice.some(lost, voters.len() / 2 + 1);
        lost.iter().for_each(|&node| self.wipe(node, true));
        self.run_for(LEASE)?;
        let asked = self.plan.dice.pick(&members);
        self.wait("a node that knows the cluster", self.time_limit(), |world| {
            world.run(asked).status.cluster.is_some()
                && world.run(asked).status.reachable.len() == members.len()
        })?;
        let voters = self.some_voters();
        self.order(asked, Change::Recover { voters, token_floor: 0 });
        self.wait("a recovery", self.time_limit(), |world| {
            world.run(asked).user.ordered == Some(Ok(()))
        })?;
        self.observer.counts.note(Count::Recoveries);
        self.require_full_health().map(drop)
    }

    /// Waits until every node runs, has a tree if it is a member, and is idle.
    pub(super) fn await_calls(&mut self) -> Result<(), Violation> {
        self.wait("open calls", self.time_limit(), |world| {
            world.hosts.iter().zip(&world.plan.nodes).all(|(host, settings)| {
                host.run.as_ref().is_some_and(|run| {
                    run.user.is_idle() && (settings.is_client || run.machine.tree().is_some())
                })
            })
        })
    }

    /// The term that is running, if each of `nodes` knows of it.
    fn agreed_leader(&self, nodes: &[usize]) -> Option<Leader> {
        let seen =
            |&node: &usize| Some(self.hosts[node].run.as_ref()?.status.leader.as_ref()?.token);
        let leader = self.observer.leader(self.now())?;
        nodes.iter().all(|node| seen(node) == Some(leader.token)).then_some(leader)
    }

    /// Waits until `nodes` have agreed on one term for long enough that it must have been renewed.
    pub(super) fn await_steady_leader(&mut self, nodes: &[usize]) -> Result<Leader, Violation> {
        let end = self.now() + self.time_limit();
        while self.now() < end
            && self.run_until(end - self.now(), |world| world.agreed_leader(nodes).is_some())?
        {
            let token = self.agreed_leader(nodes).map(|leader| leader.token);
            let changed =
                |world: &Self| world.agreed_leader(nodes).map(|leader| leader.token) != token;
            self.run_until(self.plan.longest_lease() + LEASE / 4, changed)?;
            if let Some(leader) = self.agreed_leader(nodes).filter(|_| !changed(self)) {
                return Ok(leader);
            }
        }
        Err(Violation::Stalled { awaiting: "a leader" })
    }
}
