//! An oriented ring on which the test chooses every draw and every delivery.

use std::collections::VecDeque;

use hustings::protocol::{Context, Driver, Outcome, Port, Protocol, Ticks};

/// What one node is yet to draw, and what it has sent and reported.
pub(super) struct Desk<M> {
    pub(super) draws: VecDeque<u64>,
    /// Its messages that are still on their way, oldest first.
    pub(super) sent: Vec<(Port, M)>,
    pub(super) outcomes: Vec<Outcome>,
}

impl<M> Driver<M> for Desk<M> {
    fn degree(&self) -> usize {
        2
    }

    fn send(&mut self, port: Port, message: M) {
        self.sent.push((port, message));
    }

    fn set_timer(&mut self, _: Option<(Ticks, Ticks)>) {
        unreachable!("these algorithms are asynchronous");
    }

    fn draw(&mut self, _: u64) -> u64 {
        self.draws.pop_front().expect("the script has a value for each draw")
    }

    fn report(&mut self, outcome: Outcome) {
        self.outcomes.push(outcome);
    }
}

pub(super) struct Ring<P: Protocol> {
    pub(super) nodes: Vec<P>,
    pub(super) desks: Vec<Desk<P::Message>>,
}

impl<P: Protocol> Ring<P> {
    /// Starts all the `nodes`, each with the `draws` at its index.
    pub(super) fn started(nodes: impl IntoIterator<Item = P>, draws: &[&[u64]]) -> Self {
        let mut ring = Self { nodes: nodes.into_iter().collect(), desks: Vec::new() };
        for (index, node) in ring.nodes.iter_mut().enumerate() {
            let draws = draws.get(index).map(|draws| draws.to_vec()).unwrap_or_default().into();
            let mut desk = Desk { draws, sent: Vec::new(), outcomes: Vec::new() };
            node.start(&mut Context::new(&mut desk));
            ring.desks.push(desk);
        }
        ring
    }

    /// Delivers a message of the node `from`, which overtakes so many older ones.
    pub(super) fn deliver(&mut self, from: usize, overtaking: usize) {
        let (port, message) = self.desks[from].sent.remove(overtaking);
        let n = self.nodes.len();
        let to = if port == Port::NEXT { (from + 1) % n } else { (from + n - 1) % n };
        self.nodes[to].receive(port.opposite(), message, &mut Context::new(&mut self.desks[to]));
    }

    /// Delivers all that is left, in order.
    pub(super) fn settle(&mut self) {
        while let Some(from) = self.desks.iter().position(|desk| !desk.sent.is_empty()) {
            self.deliver(from, 0);
        }
    }

    /// The indices of the nodes that have reported `outcome`, once for each time.
    pub(super) fn reporting(&self, outcome: &Outcome) -> Vec<usize> {
        let desks = self.desks.iter().enumerate();
        let reports = desks.flat_map(|(node, desk)| desk.outcomes.iter().map(move |o| (node, o)));
        reports.filter(|&(_, reported)| reported == outcome).map(|(node, _)| node).collect()
    }
}
