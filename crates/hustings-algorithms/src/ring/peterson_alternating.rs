//! Peterson: look left, then look right.
//!
//! **Assumes** an oriented ring with distinct ids and links both ways. Links may reorder, and
//! nobody knows n.
//!
//! **Idea.** As for [Franklin](super::franklin), but each [step](super::steps) looks one way only,
//! and the ways alternate. A node that survives two steps has a loser beside it to show for them,
//! so, read backwards, the field grows at least as the Fibonacci numbers do.
//!
//! **Cost.** Exactly n messages a step, for at most F(k) steps, where F(k) counts the numbers
//! 1, 2, 3, 5, 8, … up to k. That is about 1.44 log₂ k, and the Fibonacci layout takes them all.
//! The announcement adds n.
//!
//! ```
//! use hustings::algorithms::PetersonAlternating;
//! use hustings::{Ids, Run};
//!
//! let run = Run::new(PetersonAlternating).topology("ring:13".parse()?).ids(Ids::Fibonacci);
//! assert_eq!(run.inline()?.messages.total, 13 * 6 + 13);
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{Algorithm, Bound, Facts, Family, NodeId, Port, Promise, Shape, Spec, Winner};

use super::steps::{self, Fate, Node, Rule};

/// Peterson's [algorithm](self) of alternating directions.
#[derive(Clone, Copy, Debug, Default)]
pub struct PetersonAlternating;

/// What an active node remembers: its id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Active(NodeId);

impl Rule for Active {
    fn new(id: NodeId) -> Self {
        Self(id)
    }

    fn ports(step: u8) -> &'static [Port] {
        if step % 2 == 1 { &[Port::NEXT] } else { &[Port::PREV] }
    }

    fn value(&self) -> NodeId {
        self.0
    }

    fn judge(&mut self, _: u8, heard: NodeId) -> Fate {
        Fate::duel(self.0, heard)
    }
}

impl Algorithm for PetersonAlternating {
    type Knows = NodeId;
    type Node = Node<Active>;

    fn spec(&self) -> Spec {
        Spec::new("peterson-alternating")
            .family(Family::Ring)
            .summary("Candidates meet their left and their right neighbour by turns")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("1.4405 n log₂ k + 2n")
            .time("1.4405 n log₂ k + 2n")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node::new(id)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        steps::bounds::<Active>(facts, steps::fibonacci_count(facts.k))
    }
}
