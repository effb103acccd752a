//! Connections between neighbours: in order while they last, and liable to end at any message.

use std::time::Duration;

use super::world::{Event, World};
use crate::machine::Input;
use crate::message::Message;
use crate::peer::LinkId;
use crate::time::Time;

/// A link of the topology. Each array has an entry for the way *to* each of the `ends`.
#[derive(Debug)]
pub(super) struct Edge {
    pub(super) ends: [usize; 2],
    pub(super) cut: [bool; 2],
    /// Nothing sent from now on arrives before this.
    pub(super) busy_until: [Time; 2],
    /// The latest connection.
    pub(super) link: Option<LinkId>,
}

#[derive(Debug)]
pub(super) struct Connection {
    edge: usize,
    /// The incarnation at each end.
    runs: [u64; 2],
    /// Whether the way to each end has lost a message, and so loses all the rest.
    dead: [bool; 2],
}

impl Edge {
    pub(super) fn new((a, b): (usize, usize)) -> Self {
        Self { ends: [a, b], cut: [false; 2], busy_until: [Time::ZERO; 2], link: None }
    }
}

impl World {
    /// Opens a connection in place of any other, if both ends run and something gets through.
    pub(super) fn connect(&mut self, edge: usize) {
        let Edge { ends, cut, .. } = self.edges[edge];
        let [Some(a), Some(b)] = ends.map(|node| self.hosts[node].peer()) else { return };
        if cut == [true; 2] {
            return;
        }
        let link = LinkId(self.connections.len() as u64);
        self.connections.push(Connection { edge, runs: [a.incarnation, b.incarnation], dead: cut });
        self.edges[edge].link = Some(link);
        self.carry(link, 0, Input::LinkUp(link, b));
        self.carry(link, 1, Input::LinkUp(link, a));
    }

    /// Whether the edge's connection works both ways.
    pub(super) fn is_sound(&self, edge: usize) -> bool {
        let Edge { ends, link: Some(link), .. } = self.edges[edge] else { return false };
        let Connection { runs, dead, .. } = self.connections[link.0 as usize];
        let running = ends.map(|node| Some(self.hosts[node].peer()?.incarnation));
        dead == [false; 2] && running == runs.map(Some)
    }

    /// Loses all that is on its way to one end, or is sent there later.
    pub(super) fn silence(&mut self, edge: usize, side: usize) {
        if let Some(link) = self.edges[edge].link {
            self.connections[link.0 as usize].dead[side] = true;
        }
    }

    /// Tells both ends that the connection has closed, after whatever still reaches them.
    pub(super) fn close(&mut self, edge: usize) {
        if let Some(link) = self.edges[edge].link.take() {
            (0..2).for_each(|side| self.carry(link, side, Input::LinkDown(link)));
        }
    }

    pub(super) fn send(&mut self, from: usize, link: LinkId, message: Message) {
        let connection = &self.connections[link.0 as usize];
        let side = usize::from(self.edges[connection.edge].ends[0] == from);
        if !connection.dead[side] {
            self.carry(link, side, Input::Message(link, message));
        }
    }

    pub(super) fn is_lost(&self, to: usize, link: LinkId) -> bool {
        let connection = &self.connections[link.0 as usize];
        connection.dead[usize::from(self.edges[connection.edge].ends[1] == to)]
    }

    /// Holds up the way to one end, without losing anything.
    pub(super) fn clog(&mut self, edge: usize, side: usize, span: Duration) {
        let busy_until = &mut self.edges[edge].busy_until[side];
        *busy_until = (*busy_until).max(self.now + span);
    }

    fn carry(&mut self, link: LinkId, side: usize, input: Input) {
        let Connection { edge, runs, .. } = self.connections[link.0 as usize];
        let latency = self.plan.dice.up_to(self.plan.latency);
        self.clog(edge, side, latency);
        let Edge { ends, busy_until, .. } = self.edges[edge];
        self.schedule(busy_until[side], ends[side], runs[side], Event::Input(input));
    }
}
