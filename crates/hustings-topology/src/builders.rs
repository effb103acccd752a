//! The built-in families of graphs.

use std::collections::HashSet;
use std::fmt;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use hustings_core::{Purpose, Random, Refusal, Shape};

use crate::graph::{MAX_EDGES, MAX_NODES};
use crate::wiring::Wiring;

/// Each family, with an example of its sizes.
const FAMILIES: [(&str, &str); 11] = [
    ("ring", "16"),
    ("path", "16"),
    ("star", "16"),
    ("tree", "16"),
    ("complete", "8"),
    ("chordal", "8"),
    ("bipartite", "4"),
    ("grid", "4x3"),
    ("torus", "4"),
    ("hypercube", "4"),
    ("random", "16,32"),
];

/// A graph of a built-in family, within the limits on size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Built {
    Ring(usize),
    Path(usize),
    Star(usize),
    Tree(usize),
    Complete(usize),
    Chordal(usize),
    Bipartite { side: usize },
    Grid { width: usize, height: usize },
    Torus { side: usize },
    Hypercube { dimension: usize },
    Random { nodes: usize, edges: usize },
}

impl Built {
    pub(crate) fn is_family(name: &str) -> bool {
        Refusal::choose("topology", name, &FAMILIES).is_ok()
    }

    /// The member of `family` whose size is nearest to `nodes`.
    pub(crate) fn near(family: &str, nodes: usize) -> Result<Self, Refusal> {
        let side = (nodes as f64).sqrt().round();
        let sizes = match family.trim().to_lowercase().as_str() {
            "bipartite" => nodes.div_ceil(2).to_string(),
            "grid" => format!("{side}x{}", (nodes as f64 / side.max(1.0)).round()),
            "torus" => side.max(2.0).to_string(),
            "hypercube" => {
                (nodes.saturating_add(nodes / 3).checked_ilog2().unwrap_or(0)).to_string()
            }
            "random" => format!("{nodes},{}", pairs(nodes as u128).min(2 * nodes as u128)),
            _ => nodes.to_string(),
        };
        format!("{family}:{sizes}").parse()
    }

    /// How many nodes it has, and how many links with loops and parallel links. Wide arithmetic
    /// lets an absurd size be measured, and so refused.
    pub(crate) fn size(self) -> (u128, u128) {
        let wide = |count: usize| count as u128;
        match self {
            Self::Ring(n) => (wide(n), wide(n)),
            Self::Path(n) | Self::Star(n) | Self::Tree(n) => (wide(n), wide(n.saturating_sub(1))),
            Self::Complete(n) | Self::Chordal(n) => (wide(n), pairs(wide(n))),
            Self::Bipartite { side } => (2 * wide(side), wide(side).pow(2)),
            Self::Grid { width, height } => {
                let nodes = wide(width) * wide(height);
                (nodes, nodes.saturating_mul(2).saturating_sub(wide(width) + wide(height)))
            }
            Self::Torus { side } => (wide(side).pow(2), wide(side).pow(2).saturating_mul(2)),
            Self::Hypercube { dimension } => {
                let nodes = 1 << dimension.min(100);
                (nodes, nodes * wide(dimension.min(100)) / 2)
            }
            Self::Random { nodes, edges } => (wide(nodes), wide(edges)),
        }
    }

    fn within_limits(self, text: &str) -> Result<Self, Refusal> {
        let (nodes, edges) = self.size();
        let refuse = |cause: &str, fix: String| Err(Refusal::new(format!("`{text}` {cause}"), fix));
        if nodes == 0 {
            return refuse("has no nodes", "give a size of at least 1".to_owned());
        }
        if nodes > MAX_NODES.into() || edges > MAX_EDGES.into() {
            return refuse(
                "is too large",
                format!("keep to {MAX_NODES} nodes and {MAX_EDGES} links"),
            );
        }
        match self {
            Self::Torus { side: 1 } => {
                refuse("is too small", "give a side of at least 2".to_owned())
            }
            Self::Random { .. } if !(nodes - 1..=pairs(nodes)).contains(&edges) => refuse(
                &format!("asks for a connected graph of {nodes} nodes with {edges} links"),
                format!("give from {} to {} links", nodes - 1, pairs(nodes)),
            ),
            _ => Ok(self),
        }
    }

    /// Only an algorithm made for the shape gets the loops and parallel links of a tiny ring or torus.
    pub(crate) fn wire(self, shape: Shape, seed: u64) -> Wiring {
        let mut random = Random::new(seed, Purpose::Graph, 0);
        let listed = |nodes, edges: Vec<_>| Wiring::from_edges(nodes, &edges, None);
        match self {
            Self::Ring(n) if n > 2 || matches!(shape, Shape::Ring | Shape::OrientedRing) => {
                Wiring::regular(n, 2, |node, port| (step(node, port, n), port ^ 1))
            }
            Self::Ring(n) | Self::Path(n) => listed(n, grid(n as u32, 1)),
            Self::Star(n) => listed(n, (1..n as u32).map(|leaf| (0, leaf)).collect()),
            Self::Tree(n) => listed(n, random_tree(n, &mut random)),
            Self::Complete(n) => Wiring::regular(n, n - 1, |node, port| {
                if port < node { (port, node - 1) } else { (port + 1, node) }
            }),
            Self::Chordal(n) => {
                Wiring::regular(n, n - 1, |node, port| ((node + port + 1) % n, n - 2 - port))
            }
            Self::Bipartite { side } => Wiring::regular(2 * side, side, |node, port| {
                (if node < side { side + port } else { port }, node % side)
            }),
            Self::Grid { width, height } => {
                listed(width * height, grid(width as u32, height as u32))
            }
            Self::Torus { side: 2 } if shape != Shape::Torus => listed(4, grid(2, 2)),
            Self::Torus { side } => Wiring::regular(side * side, 4, |node, port| {
                let (row, column) = (node / side, node % side);
                match port {
                    0 | 1 => (row * side + step(column, port, side), port ^ 1),
                    _ => (step(row, port - 2, side) * side + column, port ^ 1),
                }
            }),
            Self::Hypercube { dimension } => {
                Wiring::regular(1 << dimension, dimension, |node, port| (node ^ (1 << port), port))
            }
            Self::Random { nodes, edges } => listed(nodes, random_graph(nodes, edges, &mut random)),
        }
    }
}

impl FromStr for Built {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let lower = text.to_lowercase();
        let (family, sizes) = lower.split_once(':').unwrap_or((&lower, ""));
        let example = Refusal::choose("topology", family, &FAMILIES)?;
        let family = family.trim();
        let malformed = || {
            let fix = format!("write it like `{family}:{example}`");
            Refusal::new(format!("`{text}` does not give a size that a {family} can have"), fix)
        };
        let sizes: Result<Vec<usize>, _> = sizes.split(['x', ',']).map(parse_size).collect();
        let built = match (family, &sizes.map_err(|_| malformed())?[..]) {
            ("ring", &[n]) => Self::Ring(n),
            ("path", &[n]) => Self::Path(n),
            ("star", &[n]) => Self::Star(n),
            ("tree", &[n]) => Self::Tree(n),
            ("complete", &[n]) => Self::Complete(n),
            ("chordal", &[n]) => Self::Chordal(n),
            ("bipartite", &[side]) => Self::Bipartite { side },
            ("grid", &[width, height]) => Self::Grid { width, height },
            ("torus", &[side]) => Self::Torus { side },
            ("hypercube", &[dimension]) => Self::Hypercube { dimension },
            ("random", &[nodes, edges]) => Self::Random { nodes, edges },
            _ => return Err(malformed()),
        };
        built.within_limits(text)
    }
}

impl fmt::Display for Built {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ring(n) => write!(f, "ring:{n}"),
            Self::Path(n) => write!(f, "path:{n}"),
            Self::Star(n) => write!(f, "star:{n}"),
            Self::Tree(n) => write!(f, "tree:{n}"),
            Self::Complete(n) => write!(f, "complete:{n}"),
            Self::Chordal(n) => write!(f, "chordal:{n}"),
            Self::Bipartite { side } => write!(f, "bipartite:{side}"),
            Self::Grid { width, height } => write!(f, "grid:{width}x{height}"),
            Self::Torus { side } => write!(f, "torus:{side}"),
            Self::Hypercube { dimension } => write!(f, "hypercube:{dimension}"),
            Self::Random { nodes, edges } => write!(f, "random:{nodes},{edges}"),
        }
    }
}

/// A size too large to count is still a size, and is refused as too large.
fn parse_size(text: &str) -> Result<usize, ParseIntError> {
    match text.trim().parse::<usize>() {
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Ok(usize::MAX),
        parsed => parsed,
    }
}

pub(crate) fn pairs(nodes: u128) -> u128 {
    nodes * nodes.saturating_sub(1) / 2
}

/// The next position on a cycle for direction 0, the previous one for direction 1.
fn step(position: usize, direction: usize, length: usize) -> usize {
    (position + if direction == 0 { 1 } else { length - 1 }) % length
}

fn grid(width: u32, height: u32) -> Vec<(u32, u32)> {
    let nodes = width * height;
    let across = (1..nodes).filter(|node| node % width != 0).map(|node| (node - 1, node));
    let down = (width..nodes).map(|node| (node - width, node));
    across.chain(down).collect()
}

/// A uniformly random tree: the first entries of a random walk on the complete graph (Aldous and
/// Broder), with the walk's idle steps skipped.
fn random_tree(nodes: usize, random: &mut Random) -> Vec<(u32, u32)> {
    let mut order: Vec<u32> = (0..nodes as u32).collect();
    random.shuffle(&mut order);
    let attach =
        |new: usize| (order[(random.below(nodes as u64) as usize).min(new - 1)], order[new]);
    (1..nodes).map(attach).collect()
}

/// A random tree, and then uniformly random further links.
fn random_graph(nodes: usize, count: usize, random: &mut Random) -> Vec<(u32, u32)> {
    let ordered = |(a, b): (u32, u32)| (a.min(b), a.max(b));
    let mut edges = random_tree(nodes, random);
    let mut taken: HashSet<_> = edges.iter().copied().map(ordered).collect();
    // Drawing at random would mostly hit taken pairs in a dense graph.
    if 2 * count as u128 > pairs(nodes as u128) {
        let all = (0..nodes as u32).flat_map(|b| (0..b).map(move |a| (a, b)));
        let mut free: Vec<_> = all.filter(|pair| !taken.contains(pair)).collect();
        random.shuffle(&mut free);
        edges.extend(&free[..count - edges.len()]);
    }
    while edges.len() < count {
        let (a, b) =
            ordered((random.below(nodes as u64) as u32, random.below(nodes as u64) as u32));
        if a != b && taken.insert((a, b)) {
            edges.push((a, b));
        }
    }
    edges
}
