//! What goes wrong, and how it is put right.

use std::time::Duration;

use super::observer::{Reign, Sight, Violation};
use super::plan::LEASE;
use super::users::Whim;
use super::world::{Event, World};
use crate::lease::majority;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// Cuts one node off, or a random half.
    Partition,
    CutOneWay,
    /// A connection closes and loses what was on it. A new one follows.
    Reset,
    /// A link holds its messages back for a while.
    Clog,
    Pause,
    /// The neighbours may or may not be told.
    Crash,
    /// A crash, and a start at once.
    Restart,
    /// The same for a node and all its neighbours.
    PowerCut,
    /// A restart without the disk.
    Wipe,
    Shutdown,
    SlowDisk,
}

impl Fault {
    pub(super) const ALL: [Self; 11] = {
        use Fault::*;
        [
            Partition, CutOneWay, Reset, Clog, Pause, Crash, Restart, PowerCut, Wipe, Shutdown,
            SlowDisk,
        ]
    };
}

impl World {
    /// Lets some time pass, perhaps mends something, and then breaks something.
    pub(super) fn suffer_a_fault(&mut self) -> Result<(), Violation> {
        // The moments after a change of leader are the delicate ones.
        let (respite, eager) = (self.plan.dice.up_to(self.plan.respite), self.plan.dice.one_in(3));
        let token = |world: &Self| world.observer.reign(world.now).map(|reign| reign.token);
        let before = token(self);
        self.run_until(respite, |world| eager && token(world) != before)?;

        for node in 0..self.hosts.len() {
            if self.plan.dice.one_in(4) {
                self.mend_node(node)?;
            }
        }
        if self.plan.dice.one_in(4) {
            (0..self.edges.len()).for_each(|edge| self.mend_edge(edge));
        }

        let anyone = self.plan.dice.below(self.hosts.len());
        let leader = self.observer.reign(self.now).filter(|_| self.plan.dice.one_in(3));
        let node = leader.map_or(anyone, |reign| reign.node);
        let fault = self.plan.dice.pick(&self.plan.kinds);
        self.inflict(fault, node);

        let call = self.plan.dice.pick(&[Some(Whim::Broadcast), Some(Whim::Gather), None, None]);
        if let Some(call) = call.filter(|_| self.hosts[anyone].run.is_some()) {
            self.after(Duration::ZERO, anyone, Event::Whim(call));
        }
        Ok(())
    }

    fn inflict(&mut self, fault: Fault, node: usize) {
        if self.hosts[node].run.is_none() {
            return;
        }
        let edges = self.edges_of(node);
        let (edge, side) = (self.plan.dice.pick(&edges), self.plan.dice.below(2));
        let span = self.plan.dice.up_to(2 * LEASE);
        self.observer.sights.note(Sight::Faults);
        self.tell(format_args!("FAULT {fault:?} at n{node} or {:?}", self.edges[edge].ends));
        match fault {
            Fault::Partition => {
                let alone = self.plan.dice.one_in(2);
                let inside = if alone { 1 << node } else { self.plan.dice.bits() };
                for edge in 0..self.edges.len() {
                    let [a, b] = self.edges[edge].ends.map(|end| inside >> end & 1);
                    if a != b {
                        (0..2).for_each(|side| self.cut(edge, side));
                    }
                }
            }
            Fault::CutOneWay => self.cut(edge, side),
            Fault::Reset => {
                (0..2).for_each(|side| self.silence(edge, side));
                self.close(edge);
                self.connect(edge);
            }
            Fault::Clog => self.clog(edge, side, span),
            Fault::Pause => drop(self.run_mut(node).backlog.get_or_insert_default()),
            Fault::Crash => self.crash(node),
            Fault::Restart => self.restart(node),
            Fault::PowerCut => {
                let ends = edges.iter().flat_map(|&edge| self.edges[edge].ends);
                let neighbours: Vec<_> = ends.filter(|&end| end != node).collect();
                neighbours.into_iter().chain([node]).for_each(|node| self.restart(node));
            }
            // With two voters away at once, the highest token could be lost for good.
            Fault::Wipe if self.voters().len() < 3 || self.rejoining().is_some() => {}
            Fault::Wipe => {
                self.observer.sights.note(Sight::Rejoins);
                (self.hosts[node].disk, self.hosts[node].wiped) = (None, true);
                self.restart(node);
            }
            Fault::Shutdown => self.after(Duration::ZERO, node, Event::Whim(Whim::Shutdown)),
            Fault::SlowDisk => self.hosts[node].slow_disk = span,
        }
    }

    fn cut(&mut self, edge: usize, side: usize) {
        self.edges[edge].cut[side] = true;
        self.silence(edge, side);
    }

    fn crash(&mut self, node: usize) {
        if self.plan.dice.one_in(2) {
            for edge in self.edges_of(node) {
                (0..2).for_each(|side| self.silence(edge, side));
                self.edges[edge].link = None;
            }
        }
        self.stop(node);
    }

    fn restart(&mut self, node: usize) {
        self.crash(node);
        self.start(node);
    }

    fn mend_node(&mut self, node: usize) -> Result<(), Violation> {
        self.hosts[node].slow_disk = Duration::ZERO;
        let Some(run) = &mut self.hosts[node].run else {
            self.tell(format_args!("n{node} starts"));
            self.start(node);
            return Ok(());
        };
        let Some(backlog) = run.backlog.take() else { return Ok(()) };
        self.tell(format_args!("n{node} resumes"));
        self.turn(node, backlog)
    }

    fn mend_edge(&mut self, edge: usize) {
        self.edges[edge].cut = [false; 2];
        if !self.is_sound(edge) {
            self.connect(edge);
        }
    }

    fn voters(&self) -> Vec<usize> {
        let configs = &self.plan.configs;
        let votes = |&node: &usize| configs[node].voters.index(&configs[node].name).is_some();
        (0..configs.len()).filter(votes).collect()
    }

    /// The voter whose disk does not yet show that it has rejoined.
    fn rejoining(&self) -> Option<usize> {
        self.voters().into_iter().find(|&node| {
            let host = &self.hosts[node];
            host.wiped && host.disk.as_ref().is_none_or(|record| record.ballot.is_lost())
        })
    }

    /// The nodes around `origin`, without passing `barred`, that first include a majority.
    fn majority_around(&mut self, origin: usize, barred: Option<usize>) -> Option<Vec<usize>> {
        let (voters, rejoining) = (self.voters(), self.rejoining());
        let votes = |node: &&usize| voters.contains(node) && Some(**node) != rejoining;
        let mut nodes = vec![origin];
        while nodes.iter().filter(votes).count() < majority(voters.len()) {
            let touching =
                self.edges.iter().filter(|edge| edge.ends.iter().any(|n| nodes.contains(n)));
            let ends = touching.flat_map(|edge| edge.ends);
            let next: Vec<_> =
                ends.filter(|end| !nodes.contains(end) && Some(*end) != barred).collect();
            nodes.push(*next.get(self.plan.dice.below(next.len()))?);
        }
        Some(nodes)
    }

    /// Ends the faults, and mends a connected majority of which at least one node campaigns.
    pub(super) fn heal_a_majority(&mut self) -> Result<Vec<usize>, Violation> {
        self.calm = true;
        let origin = self.plan.dice.below(self.hosts.len());
        let core = self.majority_around(origin, None).expect("the topology is connected");
        self.heal(&core)?;
        self.after(Duration::ZERO, origin, Event::Whim(Whim::Campaign));
        Ok(core)
    }

    pub(super) fn heal(&mut self, nodes: &[usize]) -> Result<(), Violation> {
        self.tell(format_args!("HEAL {nodes:?}"));
        for &node in nodes {
            self.mend_node(node)?;
        }
        for edge in 0..self.edges.len() {
            if self.edges[edge].ends.iter().all(|end| nodes.contains(end)) {
                self.mend_edge(edge);
            }
        }
        Ok(())
    }

    /// Lets clogs and slow writes, which healing does not cut short, come to their end.
    pub(super) fn drain(&mut self) -> Result<(), Violation> {
        let links = self.edges.iter().flat_map(|edge| edge.busy_until);
        let busy_until = links.chain(self.hosts.iter().map(|host| host.disk_busy_until)).max();
        self.run_for(busy_until.unwrap_or_default() - self.now)
    }

    /// Takes away a follower that the leader can do without, if there is one, and brings it back.
    pub(super) fn lose_and_regain_a_follower(&mut self, reign: Reign) -> Result<(), Violation> {
        let follower = self.plan.dice.below(self.hosts.len());
        if follower == reign.node || self.majority_around(reign.node, Some(follower)).is_none() {
            return Ok(());
        }
        self.observer.sights.note(Sight::FollowersLost);
        let fault = self.plan.dice.pick(&[Fault::Pause, Fault::Crash, Fault::Shutdown]);
        self.inflict(fault, follower);
        let (lease, away) = (self.plan.longest_lease(), self.plan.dice.up_to(2 * LEASE));
        self.run_for(away)?;
        self.mend_node(follower)?;
        self.run_for(lease)?;
        match self.observer.reign(self.now) {
            Some(present) if present.token == reign.token => Ok(()),
            // Users go on starting campaigns, which may outrank the leader.
            _ if self.observer.preempted.contains(&reign.token) => Ok(()),
            _ => Err(Violation::Unseated { token: reign.token, follower }),
        }
    }
}
