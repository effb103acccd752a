//! The algorithm `kkm`.

mod node;
mod traversal;

use hustings_core::{
    Algorithm, Bound, Facts, Family, NodeId, Promise, Quantity, Refusal, Shape, Spec, Winner,
};

use self::node::Node;
pub use self::traversal::Traversal;

/// Korach, Kutten and Moran: an election from any way to traverse the network.
///
/// **Assumes** distinct ids, FIFO links, and a network that its [`Traversal`] can cover.
///
/// **Idea.** Each initiator sends a token of level 0 on a traversal, and the token *annexes* the
/// nodes that it visits. One that comes upon the trail of a higher level dies. On a trail of its own
/// level it *chases* that trail's token if its owner is the higher, and otherwise waits. Where two
/// tokens meet, they merge into one of the next level, which begins anew. The node that made the
/// token that completes its traversal leads, so the winner depends on timing.
///
/// **Rules.** A token is *annexing* or *chasing*, or waits at a node as a *candidate*. A node keeps
/// the mark of the highest level that has come to it. For a token that arrives, the first case that
/// fits applies. The modes are the authors'; these cases are simpler than theirs, and so need FIFO.
///
/// 1. The node's level is higher: the token dies.
/// 2. The node's level is lower: the token annexes it, and goes on.
/// 3. A candidate waits here: the two merge into an annexing token of the next level.
/// 4. A chaser has passed here already: the token becomes a candidate.
/// 5. The token is annexing, and this is its own trail: it goes on.
/// 6. The token is chasing, or its owner is above that of the trail: it chases along the trail.
/// 7. Otherwise it becomes a candidate.
///
/// **Cost.** A level takes two tokens of the one before, so there are at most lg k + 1. With a
/// traversal of T messages, that makes at most (lg k + 1)T + n lg k, and n - 1 to announce
/// (n on a ring).
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::graph::kkm::{Kkm, Traversal};
///
/// let kkm = Kkm::default().traversal(Traversal::Complete);
/// let report = Run::new(kkm).topology("complete:64".parse()?).inline()?;
/// assert!(report.is_ok() && report.messages.total < report.edges as u64);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Kkm {
    traversal: Traversal,
}

impl Kkm {
    /// Has tokens travel in this way. The default is depth first.
    pub fn traversal(self, traversal: Traversal) -> Self {
        Self { traversal }
    }
}

impl Algorithm for Kkm {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        let spec = Spec::new("kkm")
            .family(Family::Graph)
            .summary("Tokens traverse the network and merge in pairs, until one gets round")
            .fifo()
            .promise(Promise::Leader(Winner::Any))
            .parameter(
                "traversal",
                self.traversal,
                "how tokens travel: depth-first, tarry, ring or complete",
            );
        match self.traversal {
            Traversal::DepthFirst | Traversal::Tarry => spec
                .promise(Promise::EveryLinkUsed)
                .messages("2e(lg k + 1) + n lg k + n - 1")
                .time("O(e log k)"),
            Traversal::Ring => spec
                .example("ring:16")
                .shape(Shape::OrientedRing)
                .promise(Promise::EveryLinkUsed)
                .messages("2n(lg k + 1)")
                .time("O(n log k)"),
            Traversal::Complete => spec
                .example("complete:16")
                .shape(Shape::Complete)
                .messages("(n - 1)(2 lg k + 3) + n lg k")
                .time("O(n log k)"),
        }
    }

    fn node(&self, id: NodeId) -> Node {
        Node::new(id, self.traversal)
    }

    fn bounds(&self, &Facts { n, e, k, .. }: &Facts) -> Vec<Bound> {
        let (tour, announcements) = match self.traversal {
            Traversal::DepthFirst | Traversal::Tarry => (2 * e, n - 1),
            Traversal::Ring => (n, n),
            Traversal::Complete => (2 * (n - 1), n - 1),
        };
        let least = tour + announcements;
        let merges = u64::from(k.ilog2());
        vec![
            Quantity::Messages.between(least, least + (tour + n) * merges),
            Quantity::Kind("announce").exactly(announcements),
            Quantity::Peak("level").at_most(merges),
        ]
    }

    fn set(&mut self, _: &str, value: &str) -> Result<(), Refusal> {
        self.traversal = value.parse()?;
        Ok(())
    }
}
