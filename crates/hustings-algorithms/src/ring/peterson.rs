//! Peterson, and independently Dolev, Klawe and Rodeh: O(n log n) on a one-way ring.
//!
//! **Assumes** an oriented ring with distinct ids. Links may reorder, and nobody knows n.
//!
//! **Idea.** A node cannot hear its successor, as it would for [Franklin](super::franklin). But in
//! two [steps] it can learn the values of the two active nodes behind it, and then it
//! knows both neighbours of the nearer one. If that value is a local maximum, the node adopts it
//! and goes on. So values outlive their owners, and the node that announces is seldom the leader.
//!
//! **Cost.** Exactly n messages a step, for at most 2 lg k + 1 steps, which the bit-reversal layout
//! takes. The announcement adds n.
//!
//! ```
//! use hustings::algorithms::Peterson;
//! use hustings::{Ids, Run};
//!
//! let run = Run::new(Peterson).topology("ring:8".parse()?).ids(Ids::BitReversal);
//! assert_eq!(run.inline()?.messages.total, 8 * 7 + 8);
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{Algorithm, Bound, Facts, Family, NodeId, Port, Promise, Shape, Spec, Winner};

use super::steps::{self, Fate, Node, Rule};

/// The [algorithm](self) of Peterson, and of Dolev, Klawe and Rodeh.
#[derive(Clone, Copy, Debug, Default)]
pub struct Peterson;

/// What an active node remembers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Active {
    value: NodeId,
    /// In an even step, the value of the nearest active node behind.
    behind: Option<NodeId>,
}

impl Rule for Active {
    fn new(id: NodeId) -> Self {
        Self { value: id, behind: None }
    }

    fn ports(_: u8) -> &'static [Port] {
        &[Port::NEXT]
    }

    fn value(&self) -> NodeId {
        self.behind.unwrap_or(self.value)
    }

    fn judge(&mut self, _: u8, heard: NodeId) -> Fate {
        match self.behind.take() {
            None if heard == self.value => return Fate::Announce(heard),
            None => self.behind = Some(heard),
            Some(behind) if behind > self.value && behind > heard => self.value = behind,
            Some(_) => return Fate::Relay,
        }
        Fate::GoOn
    }
}

impl Algorithm for Peterson {
    type Knows = NodeId;
    type Node = Node<Active>;

    fn spec(&self) -> Spec {
        Spec::new("peterson")
            .family(Family::Ring)
            .summary("Local maxima move forward on a one-way ring; also called dolev")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("2n lg k + 2n")
            .time("2n lg k + 2n")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node::new(id)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        steps::bounds::<Active>(facts, 2 * u64::from(facts.k.ilog2()) + 1)
    }
}
