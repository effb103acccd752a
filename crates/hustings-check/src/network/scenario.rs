//! What a search is asked to cover.

use std::fmt;
use std::sync::Arc;

use hustings_core::{Bound, Facts, Promise, Spec, Ticks};
use hustings_topology::Network;

use super::faults::Fault;
use crate::Limits;

/// Starvation is looked for at so many nodes, the first in the network's order.
pub const WATCHED_FOR_HUNGER: usize = u64::BITS as usize;

type Bounds<'a> = dyn Fn(&Facts) -> Vec<Bound> + 'a;

/// A network, and what may happen on it.
pub struct Scenario<'a> {
    /// The nodes and links.
    pub network: &'a Arc<Network>,
    /// What the algorithm assumes and promises.
    pub spec: &'a Spec,
    /// The algorithm's bounds, if each run that comes to rest is to be held to them.
    pub bounds: Option<&'a Bounds<'a>>,
    /// Who starts.
    pub starts: Starts,
    /// Whether messages may overtake on a link.
    pub reorder: bool,
    /// Whether any message may be lost.
    pub lossy: bool,
    /// Whether one message of each node may arrive twice.
    pub duplicating: bool,
    /// What else may go wrong.
    pub faults: Vec<Fault>,
    /// Further faults, of which at most one happens in a run.
    pub chaos: Vec<Fault>,
    /// No timer runs out beyond this. Where nodes read their clocks, faults end by half of it.
    pub until: Option<Ticks>,
    /// Unless nodes read their clocks, a run is followed until one enters a later term than this.
    pub terms: u64,
    /// A run is followed until a node begins a later round than this.
    pub rounds: u32,
    /// A draw gives at most so many of its values: the highest, and the lowest others.
    pub draws: u64,
    /// Where each search gives up.
    pub limits: Limits,
    /// Hears now and then how many states have been searched.
    pub progress: &'a dyn Fn(u64),
}

impl Scenario<'_> {
    pub(super) fn promises(&self, promise: Promise) -> bool {
        self.spec.promises.contains(&promise)
    }

    pub(super) fn all_faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().chain(&self.chaos)
    }

    /// Whether things may still go wrong at this time.
    pub(super) fn is_early(&self, time: Ticks) -> bool {
        self.until.is_none_or(|until| time.0 <= until.0 / 2)
    }
}

impl fmt::Debug for Scenario<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scenario").field("algorithm", &self.spec.name).finish_non_exhaustive()
    }
}

/// Which nodes may start by themselves. Each does so at any moment at which it can.
#[derive(Clone, Debug)]
pub struct Starts {
    /// The nodes, by index.
    pub candidates: Vec<usize>,
    /// So many start, unless messages make relays of them first.
    pub least: usize,
    /// No more than so many do.
    pub most: usize,
    /// Whether all else waits until the `least` have started.
    pub together: bool,
}
