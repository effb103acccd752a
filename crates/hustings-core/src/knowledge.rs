//! What a node is told before the run.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{NodeId, Port, Value};

/// A node's place in the network, from which a driver fills in its [`Knowledge`].
pub trait Surroundings {
    /// The node's id.
    fn id(&self) -> NodeId;
    /// How many ports it has.
    fn degree(&self) -> usize;
    /// How many nodes the network has.
    fn size(&self) -> usize;
    /// The id at the far end of `port`.
    fn neighbour(&self, port: Port) -> NodeId;
    /// The weight of the link on `port`.
    fn weight(&self, port: Port) -> f64;
    /// The node's input.
    fn input(&self) -> Value;
    /// The most links on a shortest path between two nodes.
    fn diameter(&self) -> usize;
}

/// What an algorithm's nodes are entitled to know: [`NodeId`], [`Degree`], [`Size`],
/// [`Neighbours`], [`LinkKeys`], [`Diameter`], [`Input`](NodeInput), a tuple of these, or `()`.
///
/// The type is the declaration. An algorithm that does not ask for a `NodeId` is anonymous, and has
/// no way to read one. The trait is sealed so that this stays true.
pub trait Knowledge: sealed::Sealed + Clone + fmt::Debug + Eq + Hash + Send + 'static {
    /// Whether this includes any id.
    #[doc(hidden)]
    const IDS: bool = false;
    /// Whether this includes the size of the network.
    #[doc(hidden)]
    const SIZE: bool = false;
    /// Whether this includes the ids of the neighbours.
    #[doc(hidden)]
    const NEIGHBOURS: bool = false;
    /// Whether this includes link weights.
    #[doc(hidden)]
    const WEIGHTS: bool = false;
    /// Whether this includes an input.
    #[doc(hidden)]
    const INPUT: bool = false;
    /// Whether this includes the diameter.
    #[doc(hidden)]
    const DIAMETER: bool = false;

    /// Reads this knowledge off a node's surroundings.
    #[doc(hidden)]
    fn learn(node: &impl Surroundings) -> Self;

    /// The node's own id, if this includes it.
    #[doc(hidden)]
    fn id(&self) -> Option<NodeId> {
        None
    }
}

mod sealed {
    pub trait Sealed {}
}

/// How many ports the node has, for machines that keep state for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Degree(pub usize);

/// How many nodes the network has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size(pub usize);

/// The most links on a shortest path between two nodes of the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Diameter(pub usize);

/// The node's input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeInput(pub Value);

/// The id at the far end of each port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Neighbours(pub Vec<NodeId>);

/// The weight of the link on each port, made distinct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LinkKeys(pub Vec<LinkKey>);

/// A link's place in the order by weight, in which the ids at its ends break ties.
///
/// Both ends are given the same key when the link is set up, which saves exchanging ids by message.
#[derive(Clone, Copy)]
pub struct LinkKey {
    weight: f64,
    higher: NodeId,
    lower: NodeId,
}

impl LinkKey {
    /// The key of a link of this weight between `a` and `b`.
    pub fn new(weight: f64, a: NodeId, b: NodeId) -> Self {
        // Adding zero makes -0.0 into 0.0, which `total_cmp` would otherwise tell apart.
        Self { weight: weight + 0.0, higher: a.max(b), lower: a.min(b) }
    }

    /// The link's weight.
    pub fn weight(self) -> f64 {
        self.weight
    }
}

impl Ord for LinkKey {
    fn cmp(&self, other: &Self) -> Ordering {
        let ends = |key: &Self| (key.higher, key.lower);
        self.weight.total_cmp(&other.weight).then_with(|| ends(self).cmp(&ends(other)))
    }
}

impl PartialOrd for LinkKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for LinkKey {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for LinkKey {}

impl Hash for LinkKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.weight.to_bits(), self.higher, self.lower).hash(state);
    }
}

impl fmt::Debug for LinkKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}-{}", self.weight, self.higher, self.lower)
    }
}

impl sealed::Sealed for () {}
impl Knowledge for () {
    fn learn(_: &impl Surroundings) -> Self {}
}

impl sealed::Sealed for NodeId {}
impl Knowledge for NodeId {
    const IDS: bool = true;

    fn learn(node: &impl Surroundings) -> Self {
        node.id()
    }

    fn id(&self) -> Option<NodeId> {
        Some(*self)
    }
}

impl sealed::Sealed for Degree {}
impl Knowledge for Degree {
    fn learn(node: &impl Surroundings) -> Self {
        Self(node.degree())
    }
}

impl sealed::Sealed for Size {}
impl Knowledge for Size {
    const SIZE: bool = true;

    fn learn(node: &impl Surroundings) -> Self {
        Self(node.size())
    }
}

impl sealed::Sealed for Diameter {}
impl Knowledge for Diameter {
    const DIAMETER: bool = true;

    fn learn(node: &impl Surroundings) -> Self {
        Self(node.diameter())
    }
}

impl sealed::Sealed for NodeInput {}
impl Knowledge for NodeInput {
    const INPUT: bool = true;

    fn learn(node: &impl Surroundings) -> Self {
        Self(node.input())
    }
}

impl sealed::Sealed for Neighbours {}
impl Knowledge for Neighbours {
    const IDS: bool = true;
    const NEIGHBOURS: bool = true;

    fn learn(node: &impl Surroundings) -> Self {
        Self(Port::all(node.degree()).map(|port| node.neighbour(port)).collect())
    }
}

impl sealed::Sealed for LinkKeys {}
impl Knowledge for LinkKeys {
    const IDS: bool = true;
    const NEIGHBOURS: bool = true;
    const WEIGHTS: bool = true;

    fn learn(node: &impl Surroundings) -> Self {
        let key = |port| LinkKey::new(node.weight(port), node.id(), node.neighbour(port));
        Self(Port::all(node.degree()).map(key).collect())
    }
}

macro_rules! tuple_knowledge {
    ($($part:ident $index:tt),+) => {
        impl<$($part: Knowledge),+> sealed::Sealed for ($($part,)+) {}
        impl<$($part: Knowledge),+> Knowledge for ($($part,)+) {
            const IDS: bool = $($part::IDS)||+;
            const SIZE: bool = $($part::SIZE)||+;
            const NEIGHBOURS: bool = $($part::NEIGHBOURS)||+;
            const WEIGHTS: bool = $($part::WEIGHTS)||+;
            const INPUT: bool = $($part::INPUT)||+;
            const DIAMETER: bool = $($part::DIAMETER)||+;

            fn learn(node: &impl Surroundings) -> Self {
                ($($part::learn(node),)+)
            }

            fn id(&self) -> Option<NodeId> {
                None$(.or(self.$index.id()))+
            }
        }
    };
}

tuple_knowledge!(A 0, B 1);
tuple_knowledge!(A 0, B 1, C 2);
tuple_knowledge!(A 0, B 1, C 2, D 3);
