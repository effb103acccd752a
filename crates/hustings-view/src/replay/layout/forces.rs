//! Nodes where their file puts them, and the rest by springs and repulsion.

use std::collections::HashSet;

use fjadra::{Collide, Link, ManyBody, Node, PositionX, PositionY, SimulationBuilder};
use hustings_topology::Network;

use super::point::Point;

/// The length that the springs give a link.
const SPRING: f64 = 30.0;

pub(super) fn places(network: &Network) -> Vec<Point> {
    let pins = pins(network);
    let places = pins.iter().copied().collect::<Option<Vec<_>>>();
    let places = places.unwrap_or_else(|| settle(network, &pins));
    // Nodes that would hide each other are nudged apart.
    let mut simulation = SimulationBuilder::default()
        .build(places.into_iter().map(|[x, y]| Node::default().position(x, y)))
        .add_force("room", Collide::new().radius(|_| SPRING / 4.0));
    simulation.tick(60);
    simulation.positions().collect()
}

fn settle(network: &Network, pins: &[Option<Point>]) -> Vec<Point> {
    let nodes = pins.iter().map(|pin| match *pin {
        Some([x, y]) => Node::default().fixed_position(x, y),
        None => Node::default(),
    });
    let links = network.links().map(|link| (link.ends[0].node(), link.ends[1].node()));
    // Repulsion from a whole pinned map would drive the few free nodes off it.
    let repulsion = if pins.iter().any(Option::is_some) { -4.0 } else { -90.0 };
    // Parts that no link joins would drift apart, and be drawn tiny.
    let pull = if network.topology().component_sizes().len() > 1 { 0.1 } else { 0.0 };
    let mut simulation = SimulationBuilder::default()
        .build(nodes)
        .add_force("x", PositionX::new().strength(pull))
        .add_force("y", PositionY::new().strength(pull))
        .add_force("links", Link::new(links).distance(SPRING))
        .add_force("repulsion", ManyBody::new().strength(repulsion));
    simulation.step();
    simulation.positions().collect()
}

/// The file's coordinates, centred and scaled to the springs. A place holds one node only.
fn pins(network: &Network) -> Vec<Option<Point>> {
    let mut taken = HashSet::new();
    let pin = |node| {
        let (x, y) = network.topology().position(node)?;
        // Halved, the span between any two is finite.
        taken.insert([x, y].map(f64::to_bits)).then_some([x / 2.0, -y / 2.0])
    };
    let pins: Vec<Option<Point>> = (0..network.nodes()).map(pin).collect();
    let [(left, right), (top, bottom)] = [0, 1].map(|axis| {
        let values = pins.iter().flatten().map(|pin| pin[axis]);
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), v| (v.min(low), v.max(high)))
    });
    let scale = 1.5 * SPRING * (pins.len() as f64).sqrt() / (right - left).max(bottom - top);
    let usable = scale.is_normal() && 2 * taken.len() >= pins.len();
    let place =
        |[x, y]: Point| [(x - left.midpoint(right)) * scale, (y - top.midpoint(bottom)) * scale];
    pins.into_iter().map(|pin| pin.filter(|_| usable).map(place)).collect()
}
