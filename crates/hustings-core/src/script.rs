//! A run in which every choice is spelled out. The checker writes these, and a driver follows them.

use crate::{NodeId, Port, Ticks};

/// The steps of one run, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// The steps.
    pub moves: Vec<Move>,
    /// The index of the step from which the rest repeat for ever, if they do.
    pub cycle_from: Option<usize>,
    /// The time that was set for the end of the run. No timer runs out beyond it.
    pub until: Option<Ticks>,
    /// Whether the run was stopped at that time.
    pub time_up: bool,
    /// If it was stopped in mid-election, when the nodes would have agreed.
    pub settles: Option<Ticks>,
    /// Whether its second half had no faults, and the usual delays.
    pub is_calm: bool,
    /// Whether a check found it. A check has one verdict for all that goes wrong, `violated`.
    pub is_counterexample: bool,
}

/// One call of one node's handler, or its crash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// Whose step it is.
    pub node: NodeId,
    /// That node's index, which a check knows. It tells apart nodes that have the same id.
    pub index: Option<usize>,
    /// What prompts it.
    pub cue: Cue,
    /// What its draws give. Any beyond these come from the seed.
    pub draws: Vec<u64>,
    /// Which of the messages that it sends are lost, counted from 0 and in order.
    pub lost: Vec<usize>,
    /// Which of them arrive twice, likewise.
    pub duplicated: Vec<usize>,
    /// When it happens, if that is known.
    pub time: Option<Ticks>,
    /// The outages that are under way. They explain what is `lost`, and change nothing.
    pub outages: Vec<Outage>,
}

/// A fault that lasts for a while. Nodes are named by index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outage {
    /// These nodes are cut off from the rest.
    Partition(Vec<usize>),
    /// No message passes from the first of these nodes to the second.
    Cut([usize; 2]),
    /// This node takes no step.
    Pause(usize),
    /// Messages are held up.
    Slow,
}

impl Move {
    /// A step with no draws and no faults, at no particular time.
    pub fn new(node: NodeId, cue: Cue) -> Self {
        let (draws, lost, duplicated, outages) = Default::default();
        Self { node, index: None, cue, draws, lost, duplicated, time: None, outages }
    }
}

/// What prompts a [`Move`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cue {
    /// The node starts by itself.
    Start,
    /// A message arrives.
    Deliver(Letter),
    /// A message arrives while the node is down.
    Drop(Letter),
    /// The timer of this name runs out.
    Timeout(String),
    /// The node crashes.
    Crash,
    /// It comes back.
    Restart,
}

/// Names a message that is on its way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Letter {
    /// Who sent it.
    pub peer: NodeId,
    /// The port that it arrives on.
    pub port: Port,
    /// Its kind.
    pub kind: String,
    /// The message as `Debug` shows it.
    pub text: String,
}
