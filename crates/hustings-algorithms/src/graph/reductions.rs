//! Electing a leader and building a spanning tree are equally hard: each gives the other.

use hustings_core::{Algorithm, Bound, Facts, NodeId, Quantity, Refusal, Spec};

use super::kkm::Traversal;
use crate::{Echo, EchoExtinction, Kkm, Then, Tree, then};

/// A spanning tree from an election. With its [converse](TreeToElection), this shows that the two
/// are equally hard.
///
/// **Assumes** a connected graph with distinct ids, and FIFO links.
///
/// **Idea.** [`Kkm`] finds a leader, which then starts an [`Echo`]. The two are joined with
/// [`Then`], which takes any other first stage as well.
///
/// **Cost.** That of the election, and exactly 2e more.
///
/// ```
/// use hustings::{Run, algorithms::ElectionToTree};
///
/// let report = Run::new(ElectionToTree::default()).topology("grid:4x4".parse()?).inline()?;
/// assert_eq!(report.tree.unwrap().edges.len(), 15);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ElectionToTree {
    election: Kkm,
}

impl ElectionToTree {
    /// Has the election's tokens travel in this way. The default is depth first.
    pub fn traversal(self, traversal: Traversal) -> Self {
        Self { election: self.election.traversal(traversal) }
    }

    fn stages(&self) -> Then<Kkm, Echo> {
        Then::from_leader(self.election, Echo)
    }
}

impl Algorithm for ElectionToTree {
    type Knows = (NodeId, NodeId);
    type Node = then::node::Node<Kkm, Echo>;

    fn spec(&self) -> Spec {
        self.stages()
            .called("election-to-tree")
            .spec()
            .summary("The leader that kkm elects starts an echo, which builds a spanning tree")
            .optional_kinds(&["explore", "echo"])
            .messages("that of kkm, and 2e")
            .time("that of kkm, and O(n)")
    }

    fn node(&self, knows: Self::Knows) -> Self::Node {
        self.stages().node(knows)
    }

    fn bounds(&self, facts @ &Facts { n, e, .. }: &Facts) -> Vec<Bound> {
        let mut bounds = self.stages().bounds(facts);
        bounds.push(Quantity::Kind("explore").exactly(2 * e - (n - 1)));
        bounds.push(Quantity::Kind("echo").exactly(n - 1));
        bounds
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        self.election.set(key, value)
    }
}

/// The highest id of all, from a spanning tree.
///
/// **Assumes** a connected graph with distinct ids. Links may reorder.
///
/// **Idea.** [`EchoExtinction`] builds the tree, and every node then starts the [`Tree`] election on
/// it. The two are joined with [`Then`], which takes any other first stage as well.
///
/// **Cost.** That of the tree, and exactly 4n - 4 more.
///
/// ```
/// use hustings::{Run, algorithms::TreeToElection};
///
/// let report = Run::new(TreeToElection).topology("grid:4x4".parse()?).inline()?;
/// assert_eq!(report.leader, Some(16));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct TreeToElection;

impl TreeToElection {
    fn stages() -> Then<EchoExtinction, Tree> {
        Then::on_tree(EchoExtinction, Tree::default())
    }
}

impl Algorithm for TreeToElection {
    type Knows = (NodeId, NodeId);
    type Node = then::node::Node<EchoExtinction, Tree>;

    fn spec(&self) -> Spec {
        Self::stages()
            .called("tree-to-election")
            .spec()
            .summary("The tree election runs on the spanning tree that echo-extinction builds")
            .messages("2ek + 5(n - 1)")
            .time("5n")
    }

    fn node(&self, knows: Self::Knows) -> Self::Node {
        Self::stages().node(knows)
    }

    fn bounds(&self, facts @ &Facts { n, .. }: &Facts) -> Vec<Bound> {
        let mut bounds = Self::stages().bounds(facts);
        bounds.push(Quantity::Kind("explode").exactly(2 * (n - 1)));
        bounds.push(Quantity::TimeFromLastStart.at_most(5 * n));
        bounds
    }
}
