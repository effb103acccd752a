//! A topology made ready for one run.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;

use hustings_core::{
    NodeId, Outcome, Port, Purpose, Random, Refusal, Shape, Surroundings, Value, Wording, mix,
};

use crate::ports::Ports;
use crate::wiring::{End, Wiring};
use crate::{Ids, Inputs, Topology, shape};

/// Nodes with ids, joined port to port by weighted links. Nodes are indexed from 0.
///
/// Methods that take a node or a port panic if there is no such one.
#[derive(Clone, Debug)]
pub struct Network {
    topology: Topology,
    wiring: Wiring,
    ids: Vec<NodeId>,
    inputs: Vec<Value>,
    /// Found when a node is first told it.
    diameter: OnceLock<usize>,
    weight_seed: u64,
    /// The sum of the least and the greatest id, if nodes are told `sum - id` in place of each id.
    mirror: Option<u64>,
}

/// A link of a [`Network`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// Its ends, the lesser first.
    pub ends: [End; 2],
    /// Its weight.
    pub weight: f64,
}

/// Settings for making a [`Network`].
#[derive(Clone, Debug)]
#[must_use]
pub struct NetworkBuilder<'a> {
    topology: &'a Topology,
    shape: Shape,
    ports: Ports,
    ids: &'a Ids,
    inputs: Inputs<'a>,
    mirrored: bool,
    checked: bool,
}

impl<'a> NetworkBuilder<'a> {
    /// Wires the network for an algorithm that needs this shape, and refuses any other.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Numbers the ports in this way.
    pub fn ports(self, ports: Ports) -> Self {
        Self { ports, ..self }
    }

    /// Lays out the ids in this way.
    pub fn ids(self, ids: &'a Ids) -> Self {
        Self { ids, ..self }
    }

    /// Gives the nodes these inputs.
    pub fn inputs(self, inputs: Inputs<'a>) -> Self {
        Self { inputs, ..self }
    }

    /// Whether nodes see the order of ids reversed, so that "the highest wins" elects the lowest.
    pub fn mirrored(self, mirrored: bool) -> Self {
        Self { mirrored, ..self }
    }

    /// Whether to refuse a topology that is disconnected or not of the shape. The default is to.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }

    /// Makes the network that `seed` gives.
    pub fn build(self, seed: u64) -> Result<Network, Refusal> {
        let Self { topology, shape, ports, .. } = self;
        let ids = self.ids.assign(topology.nodes(), seed, self.checked)?;
        let (inputs, diameter) = (self.inputs.assign(&ids, seed)?, OnceLock::new());
        let mut wiring = topology.wire(shape, seed);
        if self.checked {
            shape::require(shape, topology, &wiring, ports)?;
        }
        if ports == Ports::Shuffled {
            wiring.shuffle(&mut Random::new(seed, Purpose::Ports, 0));
        } else if shape == Shape::OrientedRing && shape::is_ring(topology, &wiring) {
            wiring.orient_ring();
        }
        let extremes = self.mirrored.then(|| ids.iter().min().zip(ids.iter().max())).flatten();
        let mirror = extremes.map(|(least, greatest)| least.0.wrapping_add(greatest.0));
        let weight_seed = Random::new(seed, Purpose::Weights, 0).bits();
        Ok(Network {
            topology: topology.clone(),
            wiring,
            ids,
            inputs,
            diameter,
            weight_seed,
            mirror,
        })
    }
}

impl Network {
    /// Begins a network on `topology`: any connected graph, with oriented ports and random ids.
    pub fn builder(topology: &Topology) -> NetworkBuilder<'_> {
        let (shape, ports, ids) = (Shape::Connected, Ports::Oriented, &Ids::Random);
        NetworkBuilder {
            topology,
            shape,
            ports,
            ids,
            inputs: Inputs::None,
            mirrored: false,
            checked: true,
        }
    }

    /// What it was made from.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// How many nodes it has.
    #[inline]
    pub fn nodes(&self) -> usize {
        self.wiring.nodes()
    }

    /// How many links it has.
    pub fn edges(&self) -> usize {
        self.wiring.edges()
    }

    /// The id of each node.
    pub fn ids(&self) -> &[NodeId] {
        &self.ids
    }

    /// The input of each node, if they have any.
    pub fn inputs(&self) -> &[Value] {
        &self.inputs
    }

    /// How a sentence names `node`: by its id, with any label from the file, as in `7 (Oslo)`.
    pub fn name(&self, node: usize) -> String {
        let id = self.ids[node].to_string();
        match self.topology.label(node) {
            Some(label) if label != id => format!("{id} ({label})"),
            _ => id,
        }
    }

    /// Likewise for an id, which may be that of no node. This searches all of a file's nodes.
    pub fn name_of(&self, id: NodeId) -> String {
        let node = self.topology.label(0).and_then(|_| self.ids.iter().position(|&own| own == id));
        node.map_or_else(|| id.to_string(), |node| self.name(node))
    }

    /// How many ports `node` has.
    #[inline]
    pub fn degree(&self, node: usize) -> usize {
        self.slots(node).len()
    }

    /// The other end of the link at `port` of `node`.
    #[inline]
    pub fn far_end(&self, node: usize, port: Port) -> End {
        self.far_ends(node)[port.index()]
    }

    /// The other end of each link of `node`, in the order of its ports.
    #[inline]
    pub fn far_ends(&self, node: usize) -> &[End] {
        &self.wiring.far_ends[self.slots(node)]
    }

    /// Where the ports of `node` lie in a list of all ports, ordered by node and then by port.
    #[inline]
    pub fn slots(&self, node: usize) -> Range<usize> {
        self.wiring.slots(node)
    }

    /// The link at `port` of `node`. Built topologies have seeded weights from 1 to 1,000, and a
    /// file without weights has 1 everywhere.
    pub fn link(&self, node: usize, port: Port) -> Link {
        let (near, far) = (End::new(node, port), self.far_end(node, port));
        let ends = [near.min(far), near.max(far)];
        let weight = match (&self.wiring.weights, self.topology.built()) {
            (Some(weights), _) => weights[self.wiring.slot(near)],
            (None, None) => 1.0,
            (None, Some(_)) => {
                let pair = (ends[0].node() as u64) << 32 | ends[1].node() as u64;
                (mix(self.weight_seed ^ pair) % 1000 + 1) as f64
            }
        };
        Link { ends, weight }
    }

    /// Every link, once.
    pub fn links(&self) -> impl Iterator<Item = Link> {
        (0..self.nodes()).flat_map(move |node| {
            let is_lesser_end = move |&port: &Port| End::new(node, port) < self.far_end(node, port);
            Port::all(self.degree(node))
                .filter(is_lesser_end)
                .map(move |port| self.link(node, port))
        })
    }

    /// How many links lie between `root` and the farthest node that it can reach.
    pub fn depth(&self, root: usize) -> usize {
        let mut reached = vec![false; self.nodes()];
        reached[root] = true;
        let mut queue = VecDeque::from([(root, 0)]);
        let mut deepest = 0;
        while let Some((node, depth)) = queue.pop_front() {
            deepest = depth;
            for far_end in self.far_ends(node) {
                if !std::mem::replace(&mut reached[far_end.node()], true) {
                    queue.push_back((far_end.node(), depth + 1));
                }
            }
        }
        deepest
    }

    /// What `node` may be told before the run.
    pub fn surroundings(&self, node: usize) -> impl Surroundings {
        NodeSurroundings { network: self, node }
    }

    /// Whether nodes see the order of ids reversed.
    pub fn is_mirrored(&self) -> bool {
        self.mirror.is_some()
    }

    /// A node's outcome, with any id in it as the outside world knows it.
    #[inline]
    pub fn unmirror(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Leader(id) => Outcome::Leader(self.reflect(id)),
            Outcome::LeaderOf { term, leader } => {
                Outcome::LeaderOf { term, leader: self.reflect(leader) }
            }
            Outcome::Met(id) => Outcome::Met(self.reflect(id)),
            other => other,
        }
    }

    /// How the nodes' words name ids as the outside world knows them.
    #[inline]
    pub fn wording(&self) -> Wording {
        Wording::new(self.mirror)
    }

    fn reflect(&self, id: NodeId) -> NodeId {
        self.wording().id(id)
    }
}

struct NodeSurroundings<'a> {
    network: &'a Network,
    node: usize,
}

impl Surroundings for NodeSurroundings<'_> {
    fn id(&self) -> NodeId {
        self.network.reflect(self.network.ids[self.node])
    }

    fn degree(&self) -> usize {
        self.network.degree(self.node)
    }

    fn size(&self) -> usize {
        self.network.nodes()
    }

    fn neighbour(&self, port: Port) -> NodeId {
        self.network.surroundings(self.network.far_end(self.node, port).node()).id()
    }

    fn weight(&self, port: Port) -> f64 {
        self.network.link(self.node, port).weight
    }

    fn input(&self) -> Value {
        self.network.inputs.get(self.node).cloned().unwrap_or_default()
    }

    fn diameter(&self) -> usize {
        let network = self.network;
        let deepest = || (0..network.nodes()).map(|node| network.depth(node)).max().unwrap_or(0);
        *network.diameter.get_or_init(deepest)
    }
}
