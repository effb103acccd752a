//! [`Promise::OvertakenOnce`](hustings_core::Promise::OvertakenOnce) as part of a state: each port
//! of each node has a counter, of the meals that the neighbour on that port begins while the node
//! waits.

use hustings_core::Port;
use hustings_topology::Network;

/// The kind of message from which the promise counts.
pub(super) const REQUEST: &str = "request";

const NOT_COUNTING: u32 = 0;
const NO_MEAL: u32 = 1;
const TWO_MEALS: u32 = 3;

/// What matters to the promise about overtaking, in the order in which it happened.
#[derive(Clone, Copy)]
pub(super) enum Dining {
    Hungry,
    Request(Port),
    Meal,
}

/// The counts, by slot.
pub(super) struct Overtaking<'a> {
    pub(super) network: &'a Network,
    pub(super) counts: &'a mut [u32],
}

impl Overtaking<'_> {
    /// The request that a hungry node sent from `slot` has arrived.
    pub(super) fn heard(&mut self, slot: usize) {
        self.counts[slot] = self.counts[slot].max(NO_MEAL);
    }

    pub(super) fn stop_waiting(&mut self, node: usize) {
        self.counts[self.network.slots(node)].fill(NOT_COUNTING);
    }

    /// Takes what `node` did in one step, and says whether the promise still holds.
    pub(super) fn follow(&mut self, node: usize, events: &[Dining]) -> bool {
        let slots = self.network.slots(node);
        let (mut asking, mut holds) = (false, true);
        for event in events {
            match event {
                Dining::Hungry => {
                    asking = true;
                    self.counts[slots.clone()].fill(NO_MEAL);
                }
                Dining::Request(port) if asking => {
                    self.counts[slots.start + port.index()] = NOT_COUNTING;
                }
                Dining::Request(_) => {}
                Dining::Meal => {
                    self.stop_waiting(node);
                    for far in self.network.far_ends(node) {
                        let slot = self.network.slots(far.node()).start + far.port().index();
                        self.counts[slot] += u32::from(self.counts[slot] != NOT_COUNTING);
                        holds &= self.counts[slot] < TWO_MEALS;
                    }
                }
            }
        }
        holds
    }
}
