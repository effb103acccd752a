//! Franklin: only local maxima go on.
//!
//! **Assumes** a ring with distinct ids and links both ways. It need not be oriented, links may
//! reorder, and nobody knows n.
//!
//! **Idea.** In each [step](super::steps) an active node shows its id to the nearest active node on
//! either side, and becomes a relay if one of theirs is higher. Of two such neighbours at most one
//! goes on, so each step at least halves the field. The last one left hears its own id.
//!
//! **Cost.** Exactly 2n messages a step, for at most lg k + 1 steps, which the bit-reversal layout
//! takes. The announcement adds n.
//!
//! ```
//! use hustings::algorithms::Franklin;
//! use hustings::{Ids, Run};
//!
//! let run = Run::new(Franklin).topology("ring:8".parse()?).ids(Ids::BitReversal);
//! assert_eq!(run.inline()?.messages.total, 2 * 8 * 4 + 8);
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{Algorithm, Bound, Facts, Family, NodeId, Port, Promise, Shape, Spec, Winner};

use super::steps::{self, Fate, Node, Rule};

/// The [algorithm](self) of Franklin.
#[derive(Clone, Copy, Debug, Default)]
pub struct Franklin;

/// What an active node remembers: its id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Active(NodeId);

impl Rule for Active {
    fn new(id: NodeId) -> Self {
        Self(id)
    }

    fn ports(_: u8) -> &'static [Port] {
        &[Port::NEXT, Port::PREV]
    }

    fn value(&self) -> NodeId {
        self.0
    }

    fn judge(&mut self, _: u8, heard: NodeId) -> Fate {
        Fate::duel(self.0, heard)
    }
}

impl Algorithm for Franklin {
    type Knows = NodeId;
    type Node = Node<Active>;

    fn spec(&self) -> Spec {
        Spec::new("franklin")
            .family(Family::Ring)
            .summary("Each step keeps the candidates that beat both their neighbours")
            .example("ring:16")
            .shape(Shape::Ring)
            .promise(Promise::Leader(Winner::HighestInitiator))
            .messages("2n lg k + 3n")
            .time("n lg k + 2n")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node::new(id)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        steps::bounds::<Active>(facts, u64::from(facts.k.ilog2()) + 1)
    }
}
