//! A run in which every choice is spelled out. The checker writes these, and a driver follows them.

use crate::{NodeId, Port};

/// The steps of one run, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// The steps.
    pub moves: Vec<Move>,
    /// The index of the step from which the rest repeat for ever, if they do.
    pub cycle_from: Option<usize>,
    /// Whether a check found it. A check has one verdict for all that goes wrong, `violated`.
    pub is_counterexample: bool,
}

/// One call of one node's handler, or its crash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// Whose step it is.
    pub node: NodeId,
    /// What prompts it.
    pub cue: Cue,
    /// What its draws give. Any beyond these come from the seed.
    pub draws: Vec<u64>,
    /// Which of the messages that it sends are lost, counted from 0 and in order.
    pub lost: Vec<usize>,
}

/// What prompts a [`Move`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cue {
    /// The node starts by itself.
    Start,
    /// A message arrives.
    Deliver {
        /// Who sent it.
        peer: NodeId,
        /// The port that it arrives on.
        port: Port,
        /// Its kind.
        kind: String,
        /// The message as `Debug` shows it.
        text: String,
    },
    /// The node's timer runs out.
    Timeout,
    /// The node crashes.
    Crash,
}
