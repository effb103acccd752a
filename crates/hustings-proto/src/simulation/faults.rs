//! What goes wrong, and how it is put right.

use std::collections::BTreeSet;
use std::time::Duration;

use super::agenda::{Action, Event};
use super::observer::{Count, Violation};
use super::plan::{Aim, Fault, LEASE, name};
use super::world::World;
use crate::configuration::Configuration;
use crate::io::Change;
use crate::peer::Name;

impl World {
    /// Lets some time pass, perhaps mends something, and then breaks something.
    pub(super) fn suffer_a_fault(&mut self) -> Result<(), Violation> {
        // The moments after a change of leader are delicate too.
        let respite = self.plan.dice.up_to(self.plan.respite);
        let eager = self.plan.dice.one_in(if self.plan.aim == Aim::Anything { 3 } else { 2 });
        let token = |world: &Self| world.observer.leader(world.now()).map(|leader| leader.token);
        let (before, watches_leader) = (token(self), self.plan.aim != Aim::Keys);
        self.delicate = None;
        self.run_until(respite, |world| {
            eager && (world.delicate.is_some() || watches_leader && token(world) != before)
        })?;
        let delicate = self.delicate.filter(|_| eager).map(|ends| self.plan.dice.pick(&ends));

        for node in 0..self.hosts.len() {
            if self.plan.dice.one_in(4) {
                self.mend_node(node)?;
            }
        }
        if self.plan.dice.one_in(4) {
            (0..self.network.edges.len()).for_each(|edge| self.mend_edge(edge));
        }

        let anyone = self.plan.dice.below(self.hosts.len());
        let leader = self.observer.leader(self.now()).filter(|_| self.plan.dice.one_in(3));
        let node = delicate.or(leader.map(|leader| leader.node)).unwrap_or(anyone);
        let fault = self.plan.dice.pick(&self.plan.kinds);
        self.inflict(fault, node);

        let call =
            self.plan.dice.pick(&[Some(Action::Broadcast), Some(Action::Gather), None, None]);
        if let Some(call) = call.filter(|_| self.hosts[anyone].run.is_some()) {
            self.act(anyone, call);
        }
        Ok(())
    }

    pub(super) fn inflict(&mut self, fault: Fault, node: usize) {
        if self.hosts[node].run.is_none() {
            return;
        }
        let edges = self.network.edges_of(node);
        let (edge, side) = (self.plan.dice.pick(&edges), self.plan.dice.below(2));
        let span =
            self.plan.dice.up_to(if fault == Fault::ClogAll { 3 * LEASE } else { 2 * LEASE });
        self.observer.counts.note(Count::Faults);
        self.agenda.tell(format_args!(
            "FAULT {fault:?} at n{node} or {:?}",
            self.network.edges[edge].ends
        ));
        match fault {
            Fault::Partition => {
                let inside =
                    if self.plan.dice.one_in(2) { 1 << node } else { self.plan.dice.bits() };
                self.partition(|node| inside >> node & 1 == 1);
            }
            Fault::CutOneWay => self.cut(edge, side),
            Fault::Reset => {
                (0..2).for_each(|side| self.network.silence(edge, side));
                self.network.close(edge, &mut self.agenda);
                self.connect(edge);
            }
            Fault::Clog => self.network.clog(edge, side, self.agenda.now + span),
            Fault::ClogAll => {
                for edge in edges {
                    self.network.clog(
                        edge,
                        self.network.side(edge, node) ^ side,
                        self.agenda.now + span,
                    );
                }
            }
            Fault::Pause => _ = self.run_mut(node).backlog.get_or_insert_default(),
            Fault::Crash => self.crash(node),
            Fault::Restart => self.restart(node),
            Fault::PowerCut => {
                let ends = edges.iter().flat_map(|&edge| self.network.edges[edge].ends);
                let neighbours: Vec<_> = ends.filter(|&end| end != node).collect();
                neighbours.into_iter().chain([node]).for_each(|node| self.restart(node));
            }
            Fault::CrashLoop if self.voter_sets.iter().any(|set| set.contains(&name(node))) => {}
            Fault::CrashLoop => {
                self.hosts[node].is_looping = true;
                self.restart(node);
            }
            Fault::Shutdown => self.act(node, Action::Shutdown),
            Fault::SlowDisk => self.hosts[node].slow_disk = span,
            Fault::Flood => self.soon(node, Event::Flood(self.now() + span / 8)),
            Fault::Wipe if self.can_spare_disk(node) => {
                let rejoin = self.plan.dice.one_in(2) && self.newest().is_some();
                self.wipe(node, rejoin);
            }
            Fault::Wipe => {}
            Fault::WipeAll => self.wipe_all(),
            Fault::ChangeVoters => {
                let voters = self.some_voters();
                self.order(node, Change::Set(voters));
            }
        }
    }

    /// Some of the nodes that have disks.
    pub(super) fn some_voters(&mut self) -> BTreeSet<Name> {
        let able = (0..self.hosts.len()).filter(|&node| self.plan.nodes[node].has_disk);
        let count = self.plan.dice.pick(&[1, 2, 3, 3, 3, 4, 5]);
        self.plan.dice.some(able, count).into_iter().map(name).collect()
    }

    pub(super) fn partition(&mut self, is_inside: impl Fn(usize) -> bool) {
        for edge in 0..self.network.edges.len() {
            let [a, b] = self.network.edges[edge].ends.map(&is_inside);
            if a != b {
                (0..2).for_each(|side| self.cut(edge, side));
            }
        }
    }

    fn cut(&mut self, edge: usize, side: usize) {
        self.network.edges[edge].cut[side] = true;
        self.network.silence(edge, side);
    }

    fn crash(&mut self, node: usize) {
        if self.plan.dice.one_in(2) && !self.plan.nodes[node].is_client {
            for edge in self.network.edges_of(node) {
                (0..2).for_each(|side| self.network.silence(edge, side));
                self.network.edges[edge].link = None;
            }
        }
        self.stop(node);
    }

    pub(super) fn restart(&mut self, node: usize) {
        self.crash(node);
        self.start(node);
    }

    pub(super) fn wipe(&mut self, node: usize, rejoin: bool) {
        self.observer.counts.note(Count::Wipes);
        (self.hosts[node].disk, self.hosts[node].was_wiped) = (None, true);
        self.plan.nodes[node].rejoin = rejoin;
        self.restart(node);
    }

    /// Nodes without a disk run on, unless they might tell of voters other than the founders.
    fn wipe_all(&mut self) {
        self.observer.counts.note(Count::Foundings);
        let has_changed = self.voter_sets.drain(1..).count() > 0;
        let nodes =
            (0..self.hosts.len()).filter(|&node| has_changed || self.plan.nodes[node].has_disk);
        let nodes = Vec::from_iter(nodes);
        for &node in &nodes {
            self.crash(node);
            (self.hosts[node].disk, self.hosts[node].was_wiped, self.plan.nodes[node].rejoin) =
                (None, false, false);
        }
        nodes.into_iter().for_each(|node| self.start(node));
    }

    /// The newest configuration on the disk of a founder or of any later voter.
    pub(super) fn newest(&self) -> Option<&Configuration> {
        self.newest_among(0..self.hosts.len())
    }

    fn newest_among(&self, nodes: impl Iterator<Item = usize>) -> Option<&Configuration> {
        let stored = nodes
            .filter_map(|node| self.hosts[node].disk.as_ref()?.membership.configuration.as_deref());
        stored.max_by_key(|each| (each.founded, each.quorum.id.number))
    }

    /// Whether the cluster is sure to make up for the loss of this disk without an operator: no other
    /// is missing from any set that has been or may yet be in charge, and none of those is a set of one.
    fn can_spare_disk(&self, node: usize) -> bool {
        let is_ordering =
            self.hosts.iter().any(|host| host.run.as_ref().is_some_and(|run| run.user.orders > 0));
        let others_were_wiped =
            (0..self.hosts.len()).any(|other| other != node && self.hosts[other].was_wiped);
        let Some(newest) = self.newest() else { return false };
        let records = self.hosts.iter().filter_map(|host| Some(&host.disk.as_ref()?.membership));
        let proposed = records.filter_map(|record| Some(&*record.accepted.as_ref()?.value));
        let live = proposed
            .filter(|value| value.quorum.id.number > newest.quorum.id.number)
            .chain([newest])
            // This disk may be the only one that has the newest.
            .chain(self.newest_among((0..self.hosts.len()).filter(|&other| other != node)));
        let is_whole = live.flat_map(|each| each.quorum.sets()).flat_map(|set| set.iter()).all(
            |(voter, disk)| {
                let at = (0..self.hosts.len()).find(|&at| name(at) == *voter).unwrap();
                let record = self.hosts[at].disk.as_ref().map(|record| &record.membership);
                at == node
                    || record.is_some_and(|record| {
                        disk.is_some() && record.disk == disk && record.configuration.is_some()
                    })
            },
        );
        let is_alone = self.voter_sets.iter().any(|set| set.iter().eq([&name(node)]));
        self.plan.nodes[node].has_disk
            && is_whole
            && !is_alone
            && !(is_ordering && others_were_wiped)
    }

    fn mend_node(&mut self, node: usize) -> Result<(), Violation> {
        (self.hosts[node].slow_disk, self.hosts[node].is_looping) = (Duration::ZERO, false);
        let Some(run) = &mut self.hosts[node].run else {
            self.start(node);
            return Ok(());
        };
        let Some(backlog) = run.backlog.take() else { return Ok(()) };
        self.agenda.tell(format_args!("n{node} resumes"));
        self.turn(node, backlog)
    }

    fn mend_edge(&mut self, edge: usize) {
        self.network.edges[edge].cut = [false; 2];
        self.connect(edge);
    }

    /// Mends `nodes` and the links among them.
    pub(super) fn heal(&mut self, nodes: &[usize]) -> Result<(), Violation> {
        self.agenda.tell(format_args!("HEAL {nodes:?}"));
        nodes.iter().try_for_each(|&node| self.mend_node(node))?;
        for edge in 0..self.network.edges.len() {
            if self.network.edges[edge].ends.iter().all(|end| nodes.contains(end)) {
                self.mend_edge(edge);
            }
        }
        Ok(())
    }

    /// Mends everything, and lets clogs and slow writes come to their end.
    pub(super) fn heal_all(&mut self) -> Result<(), Violation> {
        self.heal(&Vec::from_iter(0..self.hosts.len()))?;
        let links = self.network.edges.iter().flat_map(|edge| edge.busy_until);
        let busy_until = links.chain(self.hosts.iter().map(|host| host.disk_busy_until)).max();
        self.run_for(busy_until.unwrap_or_default() - self.now())
    }
}
