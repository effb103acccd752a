//! Which port leads where.

use std::ops::Range;

use hustings_core::{Port, Random};

/// One end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    node: u32,
    port: Port,
}

impl End {
    /// Port `port` of the node with index `node`.
    #[inline]
    pub fn new(node: usize, port: Port) -> Self {
        Self { node: node as u32, port }
    }

    /// The node's index.
    #[inline]
    pub fn node(self) -> usize {
        self.node as usize
    }

    /// The port at that node.
    #[inline]
    pub fn port(self) -> Port {
        self.port
    }
}

/// The far end of every port, in one array. A port's place in that array is its *slot*.
#[derive(Clone, Debug)]
pub(crate) struct Wiring {
    first_slots: Vec<u32>,
    pub(crate) far_ends: Vec<End>,
    /// The weight at each slot, if the topology came with weights.
    pub(crate) weights: Option<Vec<f64>>,
}

impl Wiring {
    /// Every node has `degree` ports, and `far_end` says where each leads, as a node and a port.
    pub(crate) fn regular(
        nodes: usize,
        degree: usize,
        far_end: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let mut far_ends = Vec::with_capacity(nodes * degree);
        for node in 0..nodes {
            let ends = (0..degree).map(|port| far_end(node, port));
            far_ends.extend(ends.map(|(node, port)| End::new(node, Port::new(port))));
        }
        let first_slots = (0..=nodes).map(|node| (node * degree) as u32).collect();
        Self { first_slots, far_ends, weights: None }
    }

    /// Each node numbers its ports in the order in which `edges` names it.
    pub(crate) fn from_edges(nodes: usize, edges: &[(u32, u32)], weights: Option<&[f64]>) -> Self {
        let mut first_slots = vec![0; nodes + 1];
        for &(a, b) in edges {
            first_slots[a as usize + 1] += 1;
            first_slots[b as usize + 1] += 1;
        }
        for node in 0..nodes {
            first_slots[node + 1] += first_slots[node];
        }
        let mut wiring = Self {
            first_slots,
            far_ends: vec![End::new(0, Port::new(0)); 2 * edges.len()],
            weights: weights.map(|_| vec![0.0; 2 * edges.len()]),
        };
        let mut ports_taken = vec![0; nodes];
        for (edge, &(a, b)) in edges.iter().enumerate() {
            let [a, b] = [a as usize, b as usize].map(|node| {
                ports_taken[node] += 1;
                End::new(node, Port::new(ports_taken[node] - 1))
            });
            for (near, far) in [(a, b), (b, a)] {
                let slot = wiring.slot(near);
                wiring.far_ends[slot] = far;
                if let Some((by_slot, by_edge)) = wiring.weights.as_mut().zip(weights) {
                    by_slot[slot] = by_edge[edge];
                }
            }
        }
        wiring
    }

    #[inline]
    pub(crate) fn nodes(&self) -> usize {
        self.first_slots.len() - 1
    }

    pub(crate) fn edges(&self) -> usize {
        self.far_ends.len() / 2
    }

    #[inline]
    pub(crate) fn slots(&self, node: usize) -> Range<usize> {
        self.first_slots[node] as usize..self.first_slots[node + 1] as usize
    }

    #[inline]
    pub(crate) fn slot(&self, end: End) -> usize {
        self.first_slots[end.node()] as usize + end.port.index()
    }

    pub(crate) fn neighbours(&self, node: usize) -> &[End] {
        &self.far_ends[self.slots(node)]
    }

    /// Has each node number its ports at random.
    pub(crate) fn shuffle(&mut self, random: &mut Random) {
        let mut new_ports = Vec::with_capacity(self.far_ends.len());
        for slots in (0..self.nodes()).map(|node| self.slots(node)) {
            new_ports.extend(Port::all(slots.len()));
            random.shuffle(&mut new_ports[slots]);
        }
        self.renumber(&new_ports);
    }

    /// Makes `Port::NEXT` point the same way all round, given that this is a ring.
    pub(crate) fn orient_ring(&mut self) {
        let mut new_ports = vec![Port::PREV; self.far_ends.len()];
        let mut onward = End::new(0, Port::NEXT);
        for _ in 0..self.nodes() {
            new_ports[self.slot(onward)] = Port::NEXT;
            let arrival = self.far_ends[self.slot(onward)];
            onward = End { port: arrival.port.opposite(), ..arrival };
        }
        self.renumber(&new_ports);
    }

    /// Gives the port at each slot the number that `new_ports` has there.
    fn renumber(&mut self, new_ports: &[Port]) {
        let old = self.clone();
        for node in 0..old.nodes() {
            for from in old.slots(node) {
                let to = old.slot(End::new(node, new_ports[from]));
                let far = old.far_ends[from];
                self.far_ends[to] = End { port: new_ports[old.slot(far)], ..far };
                if let Some((new, old)) = self.weights.as_mut().zip(old.weights.as_ref()) {
                    new[to] = old[from];
                }
            }
        }
    }
}
