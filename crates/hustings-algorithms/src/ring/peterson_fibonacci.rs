//! Peterson: the alternating algorithm on a one-way ring.
//!
//! **Assumes** an oriented ring with distinct ids. Links may reorder, and nobody knows n.
//!
//! **Idea.** Odd [steps] are those of the
//! [alternating algorithm](super::peterson_alternating). In an even step a value should meet the
//! one ahead of it, which cannot be sent back. So it goes there: if it is the higher, the node
//! ahead adopts it, and if not, that node becomes a relay. The node that announces is seldom the
//! leader.
//!
//! **Cost.** The same as the alternating algorithm on the same ring: n messages a step for at most
//! about 1.44 log₂ k steps, and n to announce.
//!
//! ```
//! use hustings::algorithms::PetersonFibonacci;
//! use hustings::{Ids, Run};
//!
//! let run = Run::new(PetersonFibonacci).topology("ring:13".parse()?).ids(Ids::Fibonacci);
//! assert_eq!(run.inline()?.messages.total, 13 * 6 + 13);
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{Algorithm, Bound, Facts, Family, NodeId, Port, Promise, Shape, Spec, Winner};

use super::steps::{self, Fate, Node, Rule};

/// Peterson's improved [algorithm](self) for one-way rings.
#[derive(Clone, Copy, Debug, Default)]
pub struct PetersonFibonacci;

/// What an active node remembers: the value that it carries.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Active(NodeId);

impl Rule for Active {
    fn new(id: NodeId) -> Self {
        Self(id)
    }

    fn ports(_: u8) -> &'static [Port] {
        &[Port::NEXT]
    }

    fn value(&self) -> NodeId {
        self.0
    }

    fn judge(&mut self, step: u8, heard: NodeId) -> Fate {
        if step % 2 == 1 {
            return Fate::duel(self.0, heard);
        }
        // This node fights for the value from behind, against the one that it has just sent on.
        let ahead = std::mem::replace(&mut self.0, heard);
        Fate::duel(heard, ahead)
    }
}

impl Algorithm for PetersonFibonacci {
    type Knows = NodeId;
    type Node = Node<Active>;

    fn spec(&self) -> Spec {
        Spec::new("peterson-fibonacci")
            .family(Family::Ring)
            .summary("The alternating algorithm on a one-way ring, with values that travel")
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
