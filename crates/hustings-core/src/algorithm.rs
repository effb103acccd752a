//! An algorithm: it makes each node's state machine, and states its needs, promises and bounds.

use crate::{Bound, Facts, Knowledge, NodeId, Protocol, Refusal, Spec};

/// A distributed algorithm. A value of this type holds the algorithm's parameters, if it has any.
pub trait Algorithm: Clone + Send + Sync + 'static {
    /// What each node is told before the run.
    type Knows: Knowledge;
    /// The state machine of each node.
    type Node: Protocol;

    /// The algorithm's name, what it needs and what it promises.
    fn spec(&self) -> Spec;

    /// A node in its first state.
    fn node(&self, knows: Self::Knows) -> Self::Node;

    /// What has been proven of a run with these facts. The collector holds the run to each bound.
    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let _ = facts;
        Vec::new()
    }

    /// Sets one of the [`Spec::parameters`] from text. The caller has checked `key` against them.
    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        let _ = value;
        Err(Refusal::unknown("parameter", key, []))
    }

    /// Refuses, before the run, what the [`Spec`] cannot express: a parameter out of range, say.
    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        let _ = instance;
        Ok(())
    }
}

/// The run that an algorithm is asked to [`admit`](Algorithm::admit).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Instance<'a> {
    /// How many nodes there are.
    pub nodes: usize,
    /// The ids of the nodes that will be told to start.
    pub initiators: &'a [NodeId],
    /// How many links there are.
    pub edges: usize,
    /// How many links lie between the first initiator and the node farthest from it.
    pub depth: usize,
}

impl<'a> Instance<'a> {
    /// A run on this many nodes, with these initiators, and as yet no links.
    #[doc(hidden)]
    pub fn new(nodes: usize, initiators: &'a [NodeId]) -> Self {
        Self { nodes, initiators, edges: 0, depth: 0 }
    }
}
