//! What a simulation keeps for each node and each port, packed so that a step touches few cache lines.

use std::ops::Range;

use hustings_core::{Port, Tally, Traffic};
use hustings_topology::Network;
use prefetch_index::prefetch_index;

use super::messages::{Handle, Messages};
use super::queue::{LOOKAHEAD, Queue};
use crate::gate::Arrival;
use crate::step::no_such_port;
use crate::transit::Lane;

/// Nodes are fetched in groups of at least this many, so that their waits overlap.
const GROUP: usize = LOOKAHEAD / 4;
/// So many of a node's outlets lie in its place.
const NEAR: usize = 2;

pub(super) struct Layout {
    places: Vec<Place>,
    /// By slot, and so with gaps. It is empty if all outlets fit in the places.
    further_outlets: Vec<Outlet>,
    /// How many of the next inputs have had their places fetched, and how many the rest too.
    placed: usize,
    warm: usize,
}

/// One cache line.
#[repr(align(64))]
struct Place {
    traffic: Traffic,
    slots: Range<u32>,
    first_outlets: [Outlet; NEAR],
}

pub(super) struct Outlet {
    pub(super) far_node: u32,
    pub(super) far_port: Port,
    pub(super) lane: Lane,
}

impl Outlet {
    fn to(far_node: usize, far_port: Port) -> Self {
        Self { far_node: far_node as u32, far_port, lane: Lane::default() }
    }
}

impl Layout {
    pub(super) fn new(network: &Network) -> Self {
        let outlets =
            |node| network.far_ends(node).iter().map(|end| Outlet::to(end.node(), end.port()));
        let place = |node| {
            let (Range { start, end }, mut outlets) = (network.slots(node), outlets(node));
            let unused = || Outlet::to(node, Port::new(0));
            let first_outlets = std::array::from_fn(|_| outlets.next().unwrap_or_else(unused));
            Place { traffic: Traffic::default(), slots: start as u32..end as u32, first_outlets }
        };
        let places: Vec<Place> = (0..network.nodes()).map(place).collect();
        let mut further_outlets = Vec::new();
        if places.iter().any(|place| place.slots.len() > NEAR) {
            further_outlets.reserve_exact(2 * network.edges());
            further_outlets.extend((0..network.nodes()).flat_map(outlets));
        }
        Self { places, further_outlets, placed: 0, warm: 0 }
    }

    #[inline(always)]
    pub(super) fn traffic(&mut self, node: usize) -> &mut Traffic {
        &mut self.places[node].traffic
    }

    #[inline(always)]
    pub(super) fn degree(&self, node: usize) -> usize {
        self.places[node].slots.len()
    }

    /// The slot of `port` at `node`, and its outlet.
    #[inline(always)]
    pub(super) fn outlet(&mut self, node: usize, port: Port) -> (usize, &mut Outlet) {
        let Place { slots, first_outlets, .. } = &mut self.places[node];
        let slot = slots.start as usize + port.index();
        if slot >= slots.end as usize {
            no_such_port(port, slots.len());
        }
        (
            slot,
            first_outlets.get_mut(port.index()).unwrap_or_else(|| &mut self.further_outlets[slot]),
        )
    }

    /// Fetches the nodes that will step soon into the cache, since a large run would otherwise spend
    /// most of its time waiting for memory. Call this after each pop. `prefetch` fetches what
    /// the engine keeps for a node.
    #[inline(always)]
    pub(super) fn look_ahead(
        &mut self,
        agenda: &Queue<Arrival<Handle>>,
        messages: &dyn Messages,
        prefetch: &dyn Fn(usize),
    ) {
        (self.placed, self.warm) = (self.placed.saturating_sub(1), self.warm.saturating_sub(1));
        if self.warm > GROUP || self.warm >= agenda.known() {
            return;
        }
        for (node, _) in agenda.upcoming(self.warm..self.placed.min(2 * GROUP)) {
            if !self.further_outlets.is_empty() {
                prefetch_index(
                    &self.further_outlets,
                    self.places[node].slots.start as usize + NEAR,
                );
            }
            self.warm += 1;
        }
        for (node, arrival) in agenda.upcoming(self.placed..LOOKAHEAD) {
            prefetch_index(&self.places, node);
            prefetch(node);
            if let Arrival::Message(_, message) = *arrival {
                messages.prefetch(message);
            }
            self.placed += 1;
        }
    }

    pub(super) fn count_into(&self, tally: &mut Tally) {
        tally.by_node = self.places.iter().map(|place| place.traffic).collect();
        let outlets = self.places.iter().flat_map(|place| {
            let further = place.slots.clone().skip(NEAR);
            let further = further.map(|slot| &self.further_outlets[slot as usize]);
            place.first_outlets.iter().take(place.slots.len()).chain(further)
        });
        tally.used_ports = outlets.map(|outlet| outlet.lane.was_used()).collect();
    }
}
