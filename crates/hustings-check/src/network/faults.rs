//! The faults that a search may inject, and how far each has got.

use hustings_core::{Outage, Ticks};

/// Something that may go wrong once, at any moment or never. What ends at all is sure to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A node crashes.
    Crash {
        /// Its index.
        node: usize,
        /// Whether it is sure to, before anything else happens.
        at_once: bool,
        /// Whether it comes back.
        restarts: bool,
    },
    /// The node with this index takes no step for a while.
    Pause(usize),
    /// For a while, all that is sent between these nodes and the rest is lost.
    Partition(Vec<usize>),
    /// For a while, all that the first of these nodes sends to the second is lost.
    Cut([usize; 2]),
}

impl Fault {
    /// Whether it loses what is sent `from` one node `to` another.
    pub(super) fn parts(&self, from: usize, to: usize) -> bool {
        match self {
            Self::Partition(side) => side.contains(&from) != side.contains(&to),
            Self::Cut(ends) => *ends == [from, to],
            Self::Crash { .. } | Self::Pause(_) => false,
        }
    }

    /// A crash is none, since it is a step of its node.
    pub(super) fn outage(&self) -> Option<Outage> {
        match self {
            Self::Crash { .. } => None,
            Self::Pause(node) => Some(Outage::Pause(*node)),
            Self::Partition(side) => Some(Outage::Partition(side.clone())),
            Self::Cut(ends) => Some(Outage::Cut(*ends)),
        }
    }

    pub(super) fn ends(&self) -> bool {
        !matches!(self, Self::Crash { restarts: false, .. })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    Possible,
    Active,
    Over,
}

/// The part of a state that belongs to no node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Conditions {
    /// Zero, unless nodes read their clocks.
    pub(super) now: Ticks,
    /// One for each fault, and then one for each of those that chaos chooses from.
    pub(super) phases: Box<[Phase]>,
}

impl Conditions {
    /// Whether any of the `faults` that are under way is `such`.
    pub(super) fn any<'a>(
        &self,
        faults: impl Iterator<Item = &'a Fault>,
        such: impl Fn(&Fault) -> bool,
    ) -> bool {
        faults.zip(&self.phases).any(|(fault, &phase)| phase == Phase::Active && such(fault))
    }
}
