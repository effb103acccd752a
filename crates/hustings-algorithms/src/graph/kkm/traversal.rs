//! Ways for one token to visit every node and come home.

use std::collections::BTreeSet;

use hustings_core::Port;

/// How a token visits every node, and what that costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Traversal {
    /// Like Tarry's, but a token that finds a node visited goes straight back: 2e messages.
    #[default]
    DepthFirst,
    /// Tarry's rule for any graph: leave by each port once, and by the parent's last. 2e messages.
    Tarry,
    /// Once round an oriented ring: n messages.
    Ring,
    /// To each node of a complete graph and straight back: 2(n - 1) messages.
    Complete,
}

hustings_core::choices!(Traversal, "traversal", {
    "depth-first" => DepthFirst,
    "tarry" => Tarry,
    "ring" => Ring,
    "complete" => Complete,
});

/// One node's part in one traversal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Visit {
    traversal: Traversal,
    /// Where the token first came from. The node that made it has no parent.
    parent: Option<Port>,
    /// The ports below this one have had their turn.
    turn: usize,
    /// Those that were used before their turn.
    early: BTreeSet<Port>,
    children: BTreeSet<Port>,
}

impl Visit {
    pub(super) fn new(traversal: Traversal, parent: Option<Port>) -> Self {
        Self { traversal, parent, turn: 0, early: BTreeSet::new(), children: BTreeSet::new() }
    }

    /// The port by which the token leaves, or none when the traversal is complete.
    pub(super) fn exit(&mut self, arrival: Option<Port>, degree: usize) -> Option<Port> {
        match self.traversal {
            Traversal::Ring => (arrival == self.parent).then_some(Port::NEXT),
            Traversal::Complete => self.parent.or_else(|| self.next_in_turn(degree)),
            Traversal::Tarry => self.next_in_turn(degree).or(self.parent),
            Traversal::DepthFirst => {
                let straight_back = arrival.filter(|&port| self.use_early(port));
                straight_back.or_else(|| self.next_in_turn(degree)).or(self.parent)
            }
        }
    }

    /// Whether a token that leaves by `port` makes this node a child of the next.
    pub(super) fn leads_back(&self, port: Port) -> bool {
        self.traversal != Traversal::Ring && Some(port) == self.parent
    }

    pub(super) fn adopt(&mut self, child: Port) {
        self.children.insert(child);
    }

    /// The ports on which news from the token's maker goes on, once the traversal is complete.
    pub(super) fn onward(&self) -> impl Iterator<Item = Port> {
        let successor = (self.traversal == Traversal::Ring).then_some(Port::NEXT);
        self.children.iter().copied().chain(successor)
    }

    /// Takes `port` out of turn, if it is unused and not the parent's.
    fn use_early(&mut self, port: Port) -> bool {
        Some(port) != self.parent && port.index() >= self.turn && self.early.insert(port)
    }

    fn next_in_turn(&mut self, degree: usize) -> Option<Port> {
        let mut ports = (self.turn..degree).map(Port::new);
        let next = ports.find(|port| Some(*port) != self.parent && !self.early.remove(port));
        self.turn = next.map_or(degree, |port| port.index() + 1);
        next
    }
}
