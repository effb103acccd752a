//! One algorithm after another, the second on the result of the first.
//!
//! There is no moment at which the first stage ends everywhere. Each node enters the second when it
//! has its own result, and holds any message of the second that arrives before then. The first
//! stage's machine keeps running, to handle messages of that stage that still arrive. The two
//! stages must give their timers different names. A node that restarts begins again at the first
//! stage, with nothing stored.
//!
//! Here anonymous nodes elect a leader, the leader names them, and they use the names as ids:
//!
//! ```
//! use hustings::Run;
//! use hustings::algorithms::{EchoAdoption, ItaiRodehEcho, NameIntervals, Then};
//!
//! let naming = Then::from_leader(ItaiRodehEcho::default(), NameIntervals);
//! let report = Run::new(Then::with_names(naming, EchoAdoption)).inline()?;
//! assert!(report.is_ok());
//! # Ok::<(), hustings::Error>(())
//! ```

mod handover;
pub(crate) mod node;

use std::fmt;

use hustings_core::{
    Algorithm, Bound, Facts, Instance, Knowledge, NodeId, Port, Protocol, Quantity, Refusal, Shape,
    Spec,
};

use self::handover::Handover;
use self::node::{Node, Stages};

/// A [`Protocol`] that builds a spanning tree, on which [`Then::on_tree`] can run another.
pub trait Spanning: Protocol {
    /// The ports of the tree's links here. This is asked once the node has decided on a leader.
    fn branches(&self) -> Vec<Port>;
}

/// The algorithm that runs `A`, [then](self) `B`. Besides what `A` needs, nodes are told `K`.
///
/// It needs what both stages need, and its bound on messages is the sum of theirs. The first
/// stage's decision goes to the second, not to the collector, which verifies every other promise of
/// both. A pair that does not fit together is refused before the run.
#[derive(Clone)]
pub struct Then<A: Algorithm, B: Algorithm, K = <B as Algorithm>::Knows> {
    name: &'static str,
    stages: Stages<A, B, K>,
}

impl<A: Algorithm, B: Algorithm> Then<A, B> {
    /// The leader that `first` elects is the only initiator of `second`.
    pub fn from_leader(first: A, second: B) -> Self {
        let handover = Handover::Leader;
        Self {
            name: "then",
            stages: Stages {
                first,
                second,
                handover,
                brief: |told, _| Some(told),
                ports: |_| None,
            },
        }
    }
}

impl<A: Algorithm<Node: Spanning>, B: Algorithm<Knows = NodeId>> Then<A, B> {
    /// Every node starts `second`, which sees only the links of the tree that `first` builds.
    pub fn on_tree(first: A, second: B) -> Self {
        let ports = |node: &A::Node| Some(node.branches());
        let Self { name, stages } = Self::from_leader(first, second);
        Self { name, stages: Stages { handover: Handover::Tree, ports, ..stages } }
    }
}

impl<A: Algorithm, B: Algorithm<Knows = NodeId>> Then<A, B, ()> {
    /// Every node starts `second`, with the number that `first` gives it as its id.
    pub fn with_names(first: A, second: B) -> Self {
        let handover = Handover::Names;
        Self {
            name: "then",
            stages: Stages { first, second, handover, brief: |(), name| name, ports: |_| None },
        }
    }
}

impl<A: Algorithm, B: Algorithm, K> Then<A, B, K> {
    /// Gives the pair a name for reports and traces.
    pub fn called(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}

impl<A: Algorithm, B: Algorithm, K: Knowledge> Algorithm for Then<A, B, K> {
    type Knows = (A::Knows, K);
    type Node = Node<A, B, K>;

    fn spec(&self) -> Spec {
        let (first, second) = (self.stages.first.spec(), self.stages.second.spec());
        let mut spec = first.clone().summary("").messages("").time("");
        spec.name = self.name;
        spec.invariants.extend(second.invariants.iter().cloned());
        spec.fifo |= second.fifo;
        spec.repeats = first.repeats.max(second.repeats);
        spec.error_rate = (first.error_rate + second.error_rate).min(1.0);
        spec.promises = self.stages.handover.promises(&first, &second);
        if self.stages.handover != Handover::Tree && second.shape != Shape::Connected {
            (spec.shape, spec.example) = (second.shape, second.example);
        }
        spec
    }

    fn node(&self, (knows, told): Self::Knows) -> Self::Node {
        Node::new(self.stages.clone(), knows, told)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        // Only the totals carry over: the stages may share the names of kinds and measures.
        let total = |bounds: Vec<Bound>| {
            bounds.into_iter().find(|bound| bound.quantity == Quantity::Messages)
        };
        let first = total(self.stages.first.bounds(facts));
        let second = total(self.stages.second.bounds(&self.stages.handover.facts(facts)));
        let sum = |(a, b): (Bound, Bound)| {
            Quantity::Messages.between(a.least + b.least, a.most.saturating_add(b.most))
        };
        first.zip(second).map(sum).into_iter().collect()
    }

    /// Sets a parameter of the first stage.
    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        self.stages.first.set(key, value)
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        self.stages.handover.fits(&self.stages.first.spec(), &self.stages.second.spec())?;
        self.stages.first.admit(instance)?;

        let (n, e) = (instance.nodes as u64, instance.edges as u64);
        let facts = self.stages.handover.facts(&Facts::new(n, e, 1));
        let initiators: Vec<NodeId> = (0..facts.k).map(NodeId).collect();
        let mut later = *instance;
        (later.initiators, later.edges) = (&initiators, facts.e as usize);
        self.stages.second.admit(&later)
    }
}

impl<A: Algorithm, B: Algorithm, K> fmt::Debug for Then<A, B, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, second) = (self.stages.first.spec().name, self.stages.second.spec().name);
        f.debug_tuple("Then").field(&first).field(&self.stages.handover).field(&second).finish()
    }
}
