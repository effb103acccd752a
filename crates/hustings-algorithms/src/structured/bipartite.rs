//! [Capture](super::capture) on a complete bipartite graph.
//!
//! **Assumes** two sides of n/2 nodes, distinct ids and known n. Nobody knows which side it is on.
//!
//! **Idea.** A node and all its neighbours are just a majority, so the same machine serves. The
//! leader has one neighbour pass the result back to its own side.
//!
//! **Cost.** That of capture, and one more delay. Nothing can do better than a constant times
//! n log n, since a complete graph could simulate it and so beat its own lower bound.
//!
//! ```
//! use hustings::{Initiators, Run, algorithms::Bipartite};
//!
//! let run = Run::new(Bipartite).topology("bipartite:8".parse()?);
//! let report = run.initiators(Initiators::Count(1)).inline()?;
//! assert_eq!(report.messages.total, 8 + 8 + 15); // claims, grants and announcements
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{Algorithm, Bound, Facts, NodeId, Shape, Size, Spec};

use super::capture::{self, Capture};

/// Election on a complete [bipartite](self) graph.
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
