//! Whether a topology has the shape that an algorithm needs.

use hustings_core::{Refusal, Shape};

use crate::builders::{Built, pairs};
use crate::wiring::Wiring;
use crate::{Ports, Topology};

/// Refuses a topology that is not of this `shape`, and names one that is.
pub(crate) fn require(
    shape: Shape,
    topology: &Topology,
    wiring: &Wiring,
    ports: Ports,
) -> Result<(), Refusal> {
    require_connected(topology)?;
    let needed = format!("{} {shape}", if shape.to_string().starts_with('o') { "an" } else { "a" });
    if !fits(shape, topology, wiring) {
        let similar = Built::near(family(shape), topology.nodes());
        let example = similar.or_else(|_| Built::near(family(shape), 64))?;
        let cause = format!("the algorithm needs {needed}, which {topology} is not");
        return Err(Refusal::new(cause, format!("try `--topology {example}`")));
    }
    let relies_on_ports = matches!(
        shape,
        Shape::OrientedRing | Shape::Chordal | Shape::Torus | Shape::OrientedHypercube
    );
    if relies_on_ports && ports == Ports::Shuffled {
        let cause =
            format!("the algorithm needs {needed}, and shuffled ports take orientation away");
        return Err(Refusal::new(cause, format!("run on {topology} with `--ports oriented`")));
    }
    Ok(())
}

fn require_connected(topology: &Topology) -> Result<(), Refusal> {
    const SHOWN: usize = 8;
    let sizes = topology.component_sizes();
    if sizes.len() == 1 {
        return Ok(());
    }
    let shown: Vec<String> = sizes.iter().take(SHOWN).map(usize::to_string).collect();
    let more = if sizes.len() > SHOWN { ", …" } else { "" };
    let cause = format!(
        "{topology} is not connected: its {} components have {}{more} nodes",
        sizes.len(),
        shown.join(", "),
    );
    Err(Refusal::new(cause, "run on the largest with `--largest-component`"))
}

/// Any graph may turn out to be a ring, a tree, complete or bipartite. The other shapes must be
/// built as such.
fn fits(shape: Shape, topology: &Topology, wiring: &Wiring) -> bool {
    let (nodes, edges) = (wiring.nodes(), wiring.edges());
    match shape {
        Shape::Ring | Shape::OrientedRing => is_ring(topology, wiring),
        Shape::Tree => edges + 1 == nodes,
        Shape::Complete => edges as u128 == pairs(nodes as u128),
        Shape::Bipartite => is_complete_bipartite(wiring),
        Shape::Chordal => matches!(topology.built(), Some(Built::Chordal(_))),
        Shape::Torus => matches!(topology.built(), Some(Built::Torus { .. })),
        Shape::Hypercube | Shape::OrientedHypercube => {
            matches!(topology.built(), Some(Built::Hypercube { .. }))
        }
        _ => true,
    }
}

pub(crate) fn is_ring(topology: &Topology, wiring: &Wiring) -> bool {
    is_regular(wiring, 2) && topology.component_sizes().len() == 1
}

fn is_regular(wiring: &Wiring, degree: usize) -> bool {
    (0..wiring.nodes()).all(|node| wiring.slots(node).len() == degree)
}

fn is_complete_bipartite(wiring: &Wiring) -> bool {
    let nodes = wiring.nodes();
    let mut far_side = vec![false; nodes];
    for end in wiring.neighbours(0) {
        far_side[end.node()] = true;
    }
    let crosses =
        |node| wiring.neighbours(node).iter().all(|end| far_side[end.node()] != far_side[node]);
    nodes.is_multiple_of(2) && is_regular(wiring, nodes / 2) && (0..nodes).all(crosses)
}

fn family(shape: Shape) -> &'static str {
    match shape {
        Shape::Ring | Shape::OrientedRing => "ring",
        Shape::Tree => "tree",
        Shape::Complete => "complete",
        Shape::Chordal => "chordal",
        Shape::Bipartite => "bipartite",
        Shape::Torus => "torus",
        Shape::Hypercube | Shape::OrientedHypercube => "hypercube",
        _ => "random",
    }
}
