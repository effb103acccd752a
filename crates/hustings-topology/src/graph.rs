//! A plain graph, before ports and ids.

use petgraph::unionfind::UnionFind;

/// A simple undirected graph, as a file describes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Graph {
    /// The nodes, in the order in which the file first names them.
    pub(crate) nodes: Vec<Vertex>,
    /// Each pair of node indices at most once, and never a node with itself.
    pub(crate) edges: Vec<(u32, u32)>,
    /// The finite weight of each edge, or NaN for a gap; `None` if all weigh the same.
    pub(crate) weights: Option<Vec<f64>>,
}

impl Graph {
    #[cfg(feature = "read")]
    pub(crate) fn has_gaps(&self) -> bool {
        self.weights.iter().flatten().any(|weight| weight.is_nan())
    }

    /// For each node, the node that stands for its component; and for each of those, its size.
    pub(crate) fn components(&self) -> (Vec<u32>, Vec<usize>) {
        let mut sets = UnionFind::new(self.nodes.len());
        for &(a, b) in &self.edges {
            sets.union(a, b);
        }
        let component_of = sets.into_labeling();
        let mut sizes = vec![0; component_of.len()];
        for &component in &component_of {
            sizes[component as usize] += 1;
        }
        (component_of, sizes)
    }

    /// For each node, whether it is in the largest component; of several, the one named first.
    pub(crate) fn in_largest_component(&self) -> Vec<bool> {
        let (component_of, sizes) = self.components();
        let largest = component_of.iter().rev().max_by_key(|&&component| sizes[component as usize]);
        component_of.iter().map(|component| Some(component) == largest).collect()
    }

    /// The part on the nodes to `keep`, which must make up whole components.
    pub(crate) fn subgraph(&self, keep: &[bool]) -> Self {
        let mut nodes = Vec::new();
        let mut new_index = vec![0; self.nodes.len()];
        for (node, vertex) in self.nodes.iter().enumerate().filter(|&(node, _)| keep[node]) {
            new_index[node] = nodes.len() as u32;
            nodes.push(vertex.clone());
        }
        let kept = || self.edges.iter().enumerate().filter(|(_, (a, _))| keep[*a as usize]);
        let edges =
            kept().map(|(_, &(a, b))| (new_index[a as usize], new_index[b as usize])).collect();
        let weights = self.weights.as_ref().map(|all| kept().map(|(edge, _)| all[edge]).collect());
        Self { nodes, edges, weights }
    }
}

/// What is wrong with the weights of a graph, and with those of its largest component.
#[derive(Clone, Debug)]
pub(crate) struct Gaps<T> {
    pub(crate) first: Option<T>,
    pub(crate) in_largest: Option<T>,
}

#[cfg(feature = "read")]
impl<T> Gaps<T> {
    pub(crate) const NONE: Self = Self { first: None, in_largest: None };

    pub(crate) fn map<U>(self, convert: impl Fn(T) -> U) -> Gaps<U> {
        Gaps { first: self.first.map(&convert), in_largest: self.in_largest.map(&convert) }
    }
}

/// What a file says of one node.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Vertex {
    /// Its label or, failing that, its id in the file. Only for showing to people.
    pub(crate) label: String,
    /// Where to draw it: x or longitude grows to the right, y or latitude upwards.
    pub(crate) position: Option<(f64, f64)>,
}

/// The most nodes that a topology may have.
pub(crate) const MAX_NODES: u64 = 1 << 22;
/// The most links that a topology may have.
pub(crate) const MAX_EDGES: u64 = 1 << 25;
