//! The algorithm `bipartite`.

use hustings_core::{Algorithm, Bound, Facts, NodeId, Shape, Size, Spec};

use super::capture::{self, Capture};

/// [Capture](crate::Capture) on a complete bipartite graph.
///
/// **Assumes** two sides of n/2 nodes, distinct ids and known n. Nobody knows which side it is on.
///
/// **Idea.** A node and all its neighbours are just a majority, so the same machine serves. The
/// leader has one neighbour pass the result back to its own side.
///
/// **Cost.** That of capture, and one more delay. That is optimal up to a constant, because a
/// complete graph can play a bipartite one:
///
/// 1. Each of its m nodes plays a left node and a right node, with ids 2i and 2i + 1 made from its
///    own. Messages between those two cost nothing.
/// 2. Each real link carries two played ones, from the left node at either end to the right node at
///    the other. Now every left node is joined to every right node.
/// 3. Run any bipartite election, and let the node that plays the winner lead. That elects on the
///    complete graph with no more messages, which Korach, Moran and Zaks showed to take Ω(m log m).
///
/// ```
/// use hustings::{Initiators, Run, algorithms::Bipartite};
///
/// let run = Run::new(Bipartite).topology("bipartite:8".parse()?);
/// let report = run.initiators(Initiators::Count(1)).inline()?;
/// assert_eq!(report.messages.total, 8 + 8 + 15); // claims, grants and announcements
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Bipartite;

impl Algorithm for Bipartite {
    type Knows = (NodeId, Size);
    type Node = capture::Node;

    fn spec(&self) -> Spec {
        let mut spec = Capture.spec();
        spec.name = "bipartite";
        spec.summary("Candidates capture nodes one by one, until one holds the whole far side")
            .example("bipartite:8")
            .shape(Shape::Bipartite)
            .time("3n + 2")
    }

    fn node(&self, knows: Self::Knows) -> capture::Node {
        Capture.node(knows)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        capture::bounds(facts, 2)
    }
}
