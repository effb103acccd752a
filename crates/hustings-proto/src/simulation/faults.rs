//! What goes wrong, and how it is put right.

use std::time::Duration;

use super::agenda::{Action, Event};
use super::observer::{Count, Violation};
use super::plan::{Aim, Fault, LEASE};
use super::world::World;
use crate::io::{Change, Input};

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

        if self.plan.has_store() && self.plan.dice.one_in(2) {
            self.update_standby();
            self.run_for(respite / 8)?;
        }

        let anyone = self.plan.dice.below(self.hosts.len());
        let leader = self.observer.leader(self.now()).filter(|_| self.plan.dice.one_in(3));
        let node = delicate.or(leader.map(|leader| leader.node)).unwrap_or(anyone);
        match self.plan.dice.pick(&self.plan.kinds) {
            Fault::Restore => self.back_up_or_restore()?,
            fault => self.inflict(fault, node),
        }
        self.mend_hazards();
        if self.is_past_the_limit() || self.plan.dice.one_in(8) {
            self.stop_namesake();
        }

        let call =
            self.plan.dice.pick(&[Some(Action::Broadcast), Some(Action::Gather), None, None]);
        if let Some(call) = call.filter(|_| self.is_running(anyone)) {
            self.act(anyone, call);
        }
        Ok(())
    }

    pub(super) fn is_running(&self, node: usize) -> bool {
        self.hosts.get(node).is_some_and(|host| host.run.is_some())
    }

    pub(super) fn inflict(&mut self, fault: Fault, node: usize) {
        if !self.is_running(node) {
            return;
        }
        let edges = self.network.edges_of(node);
        let (edge, side) = (
            if edges.is_empty() { 0 } else { self.plan.dice.pick(&edges) },
            self.plan.dice.below(2),
        );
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
            Fault::CrashLoop
                if self
                    .voter_sets
                    .iter()
                    .any(|set| set.contains(&self.plan.nodes[node].me.name)) => {}
            Fault::CrashLoop => {
                self.hosts[node].is_looping = true;
                self.restart(node);
            }
            Fault::Shutdown => self.act(node, Action::Shutdown),
            Fault::Drain => self.act(node, Action::Drain),
            Fault::Kill => self.kill(node, span),
            Fault::StoreCut => self.cut_off_from_store(node),
            Fault::Outage => (0..self.hosts.len()).for_each(|node| self.cut_off_from_store(node)),
            Fault::FlakyCalls => _ = self.store.flaky.insert(node),
            Fault::Failover => self.fail_over(),
            Fault::EarlyExpiry => self.expire_early(),
            Fault::SlowDisk => self.hosts[node].slow_disk = span,
            Fault::Flood => self.soon(node, Event::Flood(self.now() + span / 8)),
            Fault::Wipe => {
                let rejoin = self.plan.dice.one_in(3);
                self.wipe(node, rejoin);
            }
            Fault::WipeAll => self.wipe_all(),
            Fault::Namesake => self.start_namesake(node),
            Fault::Restore => unreachable!("that takes time"),
            Fault::ChangeVoters => {
                let voters = self.some_voters();
                self.order(node, Change::Set(voters));
            }
        }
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

    pub(super) fn crash(&mut self, node: usize) {
        if self.plan.dice.one_in(2) && !self.plan.nodes[node].is_client {
            for edge in self.network.edges_of(node) {
                (0..2).for_each(|side| self.network.silence(edge, side));
                self.network.edges[edge].link = None;
            }
        }
        self.stop(node);
    }

    /// The release may take as long as `span`, and so arrive after the node has started again.
    fn kill(&mut self, node: usize, span: Duration) {
        let (id, run) = (self.run_id(node), self.run(node));
        let leases = run.machine.leases(run.clock.read(self.now()));
        run.user.token.into_iter().for_each(|token| self.observer.ended(token));
        self.observer.session_ended(id);
        self.stop(node);
        let other = self.plan.dice.pick(&self.plan.members());
        if self.is_running(other) {
            self.observer.counts.note(Count::Releases);
            let delay = self.plan.dice.pick(&[span / 100, span]);
            self.agenda.after(delay, self.run_id(other), Event::Input(Input::Release(leases)));
        }
    }

    pub(super) fn restart(&mut self, node: usize) {
        self.crash(node);
        self.start(node);
    }

    fn mend_node(&mut self, node: usize) -> Result<(), Violation> {
        (self.hosts[node].slow_disk, self.hosts[node].is_looping) = (Duration::ZERO, false);
        self.mend_way_to_store(node);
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
        self.stop_namesake();
        self.heal(&Vec::from_iter(0..self.hosts.len()))?;
        let links = self.network.edges.iter().flat_map(|edge| edge.busy_until);
        let busy_until = links.chain(self.hosts.iter().map(|host| host.disk_busy_until)).max();
        self.run_for(busy_until.unwrap_or_default() - self.now())
    }
}
