//! What a driver is given, and what it gives back.

use std::fmt;
use std::sync::{Arc, Mutex};

use hustings_core::{Ending, Observer, Tally, Ticks};
use hustings_topology::Network;

use crate::{Delay, Faults};

/// Whether links keep messages in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Links {
    /// First in, first out: a quick message waits behind a slow one.
    #[default]
    Fifo,
    /// Each message arrives after its own delay.
    Reorder,
}

hustings_core::choices!(Links, "kind of link", { "fifo" => Fifo, "reorder" => Reorder });

/// Everything about a run but its machines.
#[derive(Clone)]
pub struct Plan {
    /// Where it runs.
    pub network: Arc<Network>,
    /// The source of delays, losses and the nodes' draws.
    pub seed: u64,
    /// When which node is told to start. Starts at time zero come before any delivery.
    pub starts: Arc<Vec<(Ticks, usize)>>,
    /// Whether a start still counts at a node that a message has reached.
    pub starts_when_reached: bool,
    /// How long messages take.
    pub delay: Delay,
    /// Whether they may overtake.
    pub links: Links,
    /// What goes wrong.
    pub faults: Arc<Faults>,
    /// When the run is stopped, if it has not ended by itself.
    pub until: Option<Ticks>,
    /// How many messages and timeouts there may be before the run is given up.
    pub budget: u64,
    /// About how many of them may be pending at once.
    pub capacity: usize,
    /// Who is told what happens.
    pub observer: Arc<Mutex<dyn Observer>>,
}

impl Plan {
    /// A copy of each of the `machines` that is to restart.
    pub(crate) fn first_states<P: Clone>(&self, machines: &[P]) -> FirstStates<P> {
        let mut states = Vec::new();
        for node in self.faults.restarting() {
            states.resize_with(machines.len(), || None);
            states[node] = Some(Box::new(machines[node].clone()));
        }
        FirstStates(states)
    }
}

/// The states from which nodes restart, by index. It is empty if no node restarts.
pub(crate) struct FirstStates<P>(Vec<Option<Box<P>>>);

impl<P> FirstStates<P> {
    pub(crate) fn take(&mut self, node: usize) -> Option<Box<P>> {
        self.0.get_mut(node)?.take()
    }

    pub(crate) fn get(&self, node: usize) -> Option<&P> {
        self.0.get(node)?.as_deref()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("seed", &self.seed).finish_non_exhaustive()
    }
}

/// How a run ended, and what it cost.
#[derive(Clone, Debug)]
pub struct Record {
    /// Why it stopped.
    pub ending: Ending,
    /// What was counted.
    pub tally: Tally,
    /// On the virtual clock, the time of the last step.
    pub virtual_time: Option<Ticks>,
    /// On the virtual clock, a digest of every start, message and outcome, in order.
    pub trace_hash: Option<u64>,
}

/// The record of a run that ended before its first step.
impl From<Ending> for Record {
    fn from(ending: Ending) -> Self {
        Self { ending, tally: Tally::default(), virtual_time: None, trace_hash: None }
    }
}
