//! What surrounds a run, and no event tells.

use std::ops::Range;

use hustings_core::{Outage, Ticks};

/// What a page must know of a run beyond its events.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    /// The faults that last, and when they do.
    pub outages: Vec<(Outage, Span)>,
    /// The index of the step from which the rest repeat for ever, if they do.
    pub cycle_from: Option<usize>,
    /// Whether the nodes are a program in another language, whose words are shown as they come.
    pub is_program: bool,
}

/// A part of a run.
#[derive(Clone, Debug)]
pub enum Span {
    /// By its times.
    Times(Range<Ticks>),
    /// By the indices of its steps, since a check has no times.
    Steps(Range<usize>),
}
