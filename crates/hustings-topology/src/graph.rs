//! A plain graph, before ports and ids.

/// A simple undirected graph, as a file describes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Graph {
    /// The nodes, in the order in which the file first names them.
    pub(crate) nodes: Vec<Vertex>,
    /// Each pair of node indices at most once, and never a node with itself.
    pub(crate) edges: Vec<(u32, u32)>,
    /// The finite weight of each edge; `None` if all weigh the same.
    pub(crate) weights: Option<Vec<f64>>,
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
