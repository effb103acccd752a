//! What the world keeps for each node and each port, packed so that a step touches few cache lines.

use std::ops::Range;

use hustings_core::{Port, Tally};
use hustings_topology::{End, Network};
use prefetch_index::prefetch_index;

use super::queue::{LOOKAHEAD, Queue};
use crate::step::{Status, no_such_port};
use crate::transit::Lane;

/// Nodes are fetched in groups of at least this many, so that their waits overlap.
const GROUP: usize = LOOKAHEAD / 4;

/// Fetches into the cache what an engine keeps for a node.
pub(super) trait Warm {
    fn warm(&self, node: usize);

    /// A little later: fetches what that leads to.
    fn warm_further(&self, _node: usize) {}
}

impl<P> Warm for [P] {
    #[inline(always)]
    fn warm(&self, node: usize) {
        prefetch_index(self, node);
    }
}

pub(super) struct Layout {
    places: Vec<Place>,
    outlets: Vec<Outlet>,
    /// How many of the next inputs have had their places fetched, and how many the rest too.
    placed: usize,
    warm: usize,
}

#[repr(align(32))]
struct Place {
    status: Status,
    slots: Range<u32>,
}

pub(super) struct Outlet {
    pub(super) far_end: End,
    pub(super) lane: Lane,
}

impl Layout {
    pub(super) fn new(network: &Network) -> Self {
        let mut outlets = Vec::with_capacity(2 * network.edges());
        let place = |node| {
            let (first, far_ends) = (outlets.len() as u32, network.far_ends(node).iter());
            outlets.extend(far_ends.map(|&far_end| Outlet { far_end, lane: Lane::default() }));
            Place { status: Status::default(), slots: first..outlets.len() as u32 }
        };
        let places = (0..network.nodes()).map(place).collect();
        Self { places, outlets, placed: 0, warm: 0 }
    }

    #[inline(always)]
    pub(super) fn status(&mut self, node: usize) -> &mut Status {
        &mut self.places[node].status
    }

    #[inline(always)]
    pub(super) fn degree(&self, node: usize) -> usize {
        self.places[node].slots.len()
    }

    /// The slot of `port` at `node`, and its outlet.
    #[inline(always)]
    pub(super) fn outlet(&mut self, node: usize, port: Port) -> (usize, &mut Outlet) {
        let slots = &self.places[node].slots;
        let slot = slots.start as usize + port.index();
        if slot >= slots.end as usize {
            no_such_port(port, slots.len());
        }
        (slot, &mut self.outlets[slot])
    }

    /// Fetches the nodes that will step soon into the cache, since a large run would otherwise spend
    /// most of its time waiting for memory. Call this after each pop.
    #[inline(always)]
    pub(super) fn look_ahead<T>(&mut self, agenda: &Queue<T>, engine: &(impl Warm + ?Sized)) {
        (self.placed, self.warm) = (self.placed.saturating_sub(1), self.warm.saturating_sub(1));
        if self.warm > GROUP || self.warm >= agenda.known() {
            return;
        }
        for node in agenda.upcoming(self.warm..self.placed.min(2 * GROUP)) {
            prefetch_index(&self.outlets, self.places[node].slots.start as usize);
            engine.warm_further(node);
            self.warm += 1;
        }
        for node in agenda.upcoming(self.placed..LOOKAHEAD) {
            prefetch_index(&self.places, node);
            engine.warm(node);
            self.placed += 1;
        }
    }

    pub(super) fn count_into(&self, tally: &mut Tally) {
        tally.by_node = self.places.iter().map(|place| place.status.traffic).collect();
        tally.used_ports = self.outlets.iter().map(|outlet| outlet.lane.was_used()).collect();
    }
}
