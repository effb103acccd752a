//! The description of a graph.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use hustings_core::{Refusal, Shape};

use crate::builders::Built;
use crate::graph::{Gaps, Graph, Vertex};
use crate::wiring::Wiring;

/// A graph to run on: one of a built-in family, or one read from a file. It is cheap to clone.
///
/// Parse one from `ring:N`, `path:N`, `star:N`, `tree:N` (random), `complete:N`, `chordal:N`
/// (complete, with sense of direction), `bipartite:M`, `grid:WxH`, `torus:S`, `hypercube:D` or
/// `random:N,E` (connected). The random ones take their links from the seed of each run.
#[derive(Clone, Debug)]
pub struct Topology(pub(crate) Source);

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Built(Built),
    File(Arc<File>),
}

#[derive(Debug)]
pub(crate) struct File {
    name: String,
    pub(crate) graph: Graph,
    changes: Vec<String>,
    gaps: Gaps<Refusal>,
}

const GAPS: &str = "left out the weights, which are incomplete or unclear";

impl Topology {
    pub(crate) fn of_file(
        name: String,
        graph: Graph,
        mut changes: Vec<String>,
        gaps: Gaps<Refusal>,
    ) -> Self {
        changes.extend(gaps.first.is_some().then(|| GAPS.to_owned()));
        Self(Source::File(Arc::new(File { name, graph, changes, gaps })))
    }

    /// The member of a built-in `family`, such as `torus`, whose size is nearest to `nodes`.
    /// A `random` graph gets two links for each node.
    pub fn near(family: &str, nodes: usize) -> Result<Self, Refusal> {
        Ok(Self(Source::Built(Built::near(family, nodes)?)))
    }

    /// Whether `name` is that of a built-in family, such as `ring`.
    pub fn is_family(name: &str) -> bool {
        Built::is_family(name)
    }

    /// How many nodes it has.
    pub fn nodes(&self) -> usize {
        match &self.0 {
            Source::Built(built) => built.size().0 as usize,
            Source::File(file) => file.graph.nodes.len(),
        }
    }

    /// How many links it has, as a simple graph.
    pub fn edges(&self) -> usize {
        match &self.0 {
            // Only the smallest rings and tori count loops and parallel links in their size.
            Source::Built(built) if self.nodes() > 4 => built.size().1 as usize,
            _ => self.wire(Shape::Connected, 0).edges(),
        }
    }

    /// What had to be changed to make the file a simple graph, each as a short phrase.
    pub fn changes(&self) -> &[String] {
        self.file().map_or(&[], |file| &file.changes)
    }

    /// The number of nodes in each connected component, largest first.
    pub fn component_sizes(&self) -> Vec<usize> {
        let Some(file) = self.file() else { return vec![self.nodes()] };
        let (_, mut sizes) = file.graph.components();
        sizes.retain(|&size| size > 0);
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        sizes
    }

    /// The largest connected component; of several, the one that the file names first.
    #[must_use]
    pub fn largest_component(&self) -> Self {
        let Some(file) = self.file() else { return self.clone() };
        let graph = file.graph.subgraph(&file.graph.in_largest_component());
        let mut changes = file.changes.clone();
        changes.retain(|change| change != GAPS);
        if graph.nodes.len() < self.nodes() {
            let (kept, all) = (graph.nodes.len(), self.nodes());
            changes.push(format!("kept the largest component, {kept} of {all} nodes"));
        }
        let gaps = Gaps { first: file.gaps.in_largest.clone(), ..file.gaps.clone() };
        Self::of_file(file.name.clone(), graph, changes, gaps)
    }

    /// Refuses a file in which some weight is missing or unclear. Only an algorithm that uses
    /// weights needs to ask: for the others, every link of such a file weighs 1.
    pub fn require_weights(&self) -> Result<(), Refusal> {
        self.file().and_then(|file| file.gaps.first.clone()).map_or(Ok(()), Err)
    }

    /// What the file calls the node with this index.
    pub fn label(&self, node: usize) -> Option<&str> {
        Some(&self.vertex(node)?.label)
    }

    /// Where the file puts the node with this index: x grows to the right and y upwards.
    pub fn position(&self, node: usize) -> Option<(f64, f64)> {
        self.vertex(node)?.position
    }

    pub(crate) fn wire(&self, shape: Shape, seed: u64) -> Wiring {
        match &self.0 {
            Source::Built(built) => built.wire(shape, seed),
            Source::File(file) => {
                let Graph { nodes, edges, weights } = &file.graph;
                Wiring::from_edges(
                    nodes.len(),
                    edges,
                    weights.as_deref().filter(|_| file.gaps.first.is_none()),
                )
            }
        }
    }

    pub(crate) fn built(&self) -> Option<Built> {
        match self.0 {
            Source::Built(built) => Some(built),
            Source::File(_) => None,
        }
    }

    pub(crate) fn file(&self) -> Option<&File> {
        match &self.0 {
            Source::Built(_) => None,
            Source::File(file) => Some(file),
        }
    }

    fn vertex(&self, node: usize) -> Option<&Vertex> {
        self.file()?.graph.nodes.get(node)
    }
}

impl FromStr for Topology {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Ok(Self(Source::Built(text.parse()?)))
    }
}

/// Shows the spec, or the path of the file.
impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::Built(built) => built.fmt(f),
            Source::File(file) => file.name.fmt(f),
        }
    }
}
