//! What surrounds a run, and no event tells.

use std::ops::Range;

use hustings_core::Ticks;

/// What a page must know of a run beyond its events.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    /// The cuts through the network.
    pub partitions: Vec<Partition>,
    /// The index of the step from which the rest repeat for ever, if they do.
    pub cycle_from: Option<usize>,
}

/// A cut between some nodes and the rest.
#[derive(Clone, Debug)]
pub struct Partition {
    /// The nodes on one side, by index.
    pub side: Vec<usize>,
    /// How long it lasts.
    pub span: Range<Ticks>,
}
