//! Where nodes and links are drawn. Units are arbitrary, and y grows downwards.

mod forces;
mod point;
mod tree;

use std::f64::consts::TAU;

use hustings_core::Port;
use hustings_topology::{Link, Network};
use serde::Serialize;

use self::point::Point;

/// The longest path that is drawn in one row.
const LONGEST_ROW: usize = 10;

#[derive(Serialize)]
pub(super) struct Drawing<'a> {
    nodes: Vec<DrawnNode<'a>>,
    links: Vec<DrawnLink>,
    /// Whether the last node is next to the first.
    ring: bool,
}

#[derive(Serialize)]
struct DrawnNode<'a> {
    /// In digits, as JavaScript would round a large one.
    id: String,
    label: Option<&'a str>,
    at: Point,
}

#[derive(Serialize)]
struct DrawnLink {
    nodes: [usize; 2],
    ports: [usize; 2],
    weight: f64,
    /// The point that it passes halfway.
    via: Point,
}

impl<'a> Drawing<'a> {
    pub(super) fn new(network: &'a Network) -> Self {
        let topology = network.topology();
        let is_file = topology.label(0).is_some();
        let spec = if is_file { String::new() } else { topology.to_string() };
        let (family, sizes) = spec.split_once(':').unwrap_or_default();
        let places = places(network, family, sizes);
        let node = |(node, &at): (usize, &Point)| DrawnNode {
            id: network.ids()[node].to_string(),
            label: topology.label(node),
            at,
        };
        let link = |link: Link| DrawnLink {
            nodes: link.ends.map(|end| end.node()),
            ports: link.ends.map(|end| end.port().index()),
            weight: link.weight,
            via: halfway(network, family, &places, link),
        };
        Self {
            nodes: places.iter().enumerate().map(node).collect(),
            links: network.links().map(link).collect(),
            ring: family == "ring" && network.nodes() > 2,
        }
    }
}

fn places(network: &Network, family: &str, sizes: &str) -> Vec<Point> {
    let n = network.nodes();
    let width = sizes.split('x').next().and_then(|size| size.parse().ok()).unwrap_or(n);
    let each = |place: &dyn Fn(usize) -> Point| (0..n).map(place).collect();
    match family {
        "ring" | "complete" | "chordal" => each(&|node| on_circle(node, n)),
        "star" => each(&|node| if node == 0 { [0.0; 2] } else { on_circle(node - 1, n - 1) }),
        "path" => each(&|node| on_snake(node, LONGEST_ROW.max((2 * n).isqrt()))),
        "grid" | "torus" => each(&|node| [(node % width) as f64, (node / width) as f64]),
        "bipartite" => each(&|node| [(node % width) as f64, (node / width * width) as f64 / 2.0]),
        "hypercube" => each(&on_hypercube),
        "tree" => tree::places(network),
        _ => forces::places(network),
    }
}

/// Clockwise from the top; but two lie side by side.
fn on_circle(index: usize, count: usize) -> Point {
    let turn = index as f64 / count as f64 - if count == 2 { 0.25 } else { 0.0 };
    let (sin, cos) = (TAU * turn).sin_cos();
    [sin, -cos]
}

fn on_snake(node: usize, width: usize) -> Point {
    let (row, along) = (node / width, node % width);
    [if row % 2 == 0 { along } else { width - 1 - along } as f64, row as f64]
}

/// A cube in oblique view. Each further dimension sets a copy of the whole beside or below it, a
/// little askew, so that the new links miss the old nodes.
fn on_hypercube(node: usize) -> Point {
    let axis = |dimension: u32| match dimension {
        0 => [1.0, 0.0],
        1 => [0.0, 1.0],
        2 => [0.42, -0.34],
        _ => {
            let length = 1.85 * 2.1_f64.powi((dimension as i32 - 3) / 2);
            if dimension % 2 == 1 { [length, 0.18 * length] } else { [-0.13 * length, length] }
        }
    };
    let axes = (0..usize::BITS).filter(|bit| node >> bit & 1 == 1).map(axis);
    axes.fold([0.0; 2], |[x, y], [dx, dy]| [x + dx, y + dy])
}

/// A link is straight unless it is part of a circle, or would hide behind nodes or its twin.
fn halfway(network: &Network, family: &str, places: &[Point], link: Link) -> Point {
    let [near, far] = link.ends;
    let ([ax, ay], [bx, by]) = (places[near.node()], places[far.node()]);
    let ([x, y], length) = ([(ax + bx) / 2.0, (ay + by) / 2.0], (bx - ax).hypot(by - ay));
    let aside = |by_so_much: f64| {
        [x + (by - ay) / length * by_so_much, y - (bx - ax) / length * by_so_much]
    };
    let twin = Port::all(network.degree(near.node())).find(|&port| {
        port != near.port() && network.far_end(near.node(), port).node() == far.node()
    });
    match (family, twin) {
        _ if near.node() == far.node() => [x, y - 1.0],
        (_, Some(port)) => aside(length * if port < near.port() { -0.16 } else { 0.16 }),
        ("ring", _) if places.len() > 2 => [x / x.hypot(y), y / x.hypot(y)],
        ("torus", _) if length > 1.0 => aside(0.25 + length / 40.0),
        _ => [x, y],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_nodes_share_a_place_in_any_family_at_any_size() {
        let families = "ring path star tree complete bipartite grid torus hypercube random";
        for (family, size) in families.split(' ').flat_map(|f| [1, 2, 3, 16, 70].map(|n| (f, n))) {
            let topology = hustings_topology::Topology::near(family, size).unwrap();
            let network = Network::builder(&topology).build(1).unwrap();
            let Drawing { nodes, links, .. } = Drawing::new(&network);
            for (index, DrawnNode { at: [x, y], .. }) in nodes.iter().enumerate() {
                let apart = |other: &DrawnNode| (other.at[0] - x).hypot(other.at[1] - y) > 0.05;
                assert!(nodes[..index].iter().all(apart), "node {index} of {topology}");
            }
            assert!(links.iter().flat_map(|link| link.via).all(f64::is_finite), "{topology}");
        }
    }
}
