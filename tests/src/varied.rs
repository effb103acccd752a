//! Runs that vary in every way that an algorithm's needs allow.

use std::time::Duration;

use hustings::protocol::{Shape, Starters, Timing};
use hustings::{AnyAlgorithm, Elect, Ids, Initiators, Links, Ports, Run, Topology};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

const DELAYS: [&str; 5] = ["none", "fixed:1ms", "uniform:1ms..10ms", "exp:5ms", "pareto:1ms"];
const LAYOUTS: [Ids; 4] = [Ids::Ascending, Ids::Descending, Ids::BitReversal, Ids::Fibonacci];

/// A topology of about so many `nodes` that has the shape `algorithm` needs, or its example if it
/// refuses that size. Where several families have the shape, `variant` picks one.
pub fn topology_for(algorithm: &AnyAlgorithm, nodes: usize, variant: usize) -> Topology {
    let spec = algorithm.spec();
    let families: &[&str] = match spec.shape {
        Shape::Ring | Shape::OrientedRing => &["ring"],
        Shape::Tree => &["tree", "path", "star"],
        Shape::Complete => &["complete", "chordal"],
        Shape::Chordal => &["chordal"],
        Shape::Bipartite => &["bipartite"],
        Shape::Torus => &["torus"],
        Shape::Hypercube | Shape::OrientedHypercube => &["hypercube"],
        _ => &["random", "ring", "path", "star", "tree", "grid", "torus", "hypercube", "complete"],
    };
    let family = families[variant % families.len()];
    // Any graph will do, so a dense one need not be large as well.
    let nodes = if families.len() > 3 && family == "complete" { nodes.min(16) } else { nodes };
    let admitted =
        |near: &Topology| Run::new(algorithm.clone()).topology(near.clone()).prepare().is_ok();
    Topology::near(family, nodes)
        .ok()
        .filter(admitted)
        .unwrap_or_else(|| crate::topology(spec.example))
}

/// A run of `algorithm` on up to `most` nodes, all of whose settings come from `seed`.
pub fn varied_run(algorithm: &AnyAlgorithm, most: usize, seed: u64) -> Run {
    let spec = algorithm.spec();
    // An endless run is long, and an election that a freak delay sets off may not be over in time.
    let (most, delays) =
        if spec.endless.is_some() { (most.min(7), &DELAYS[..3]) } else { (most, &DELAYS[..]) };
    let random = &mut Pcg64::seed_from_u64(seed);
    let topology =
        topology_for(algorithm, random.random_range(1..=most), random.random_range(0..99));
    let nodes = topology.nodes();
    let mut run = Run::new(algorithm.clone()).topology(topology).seed(seed);

    if random.random_ratio(1, 4) {
        run = run.ids(LAYOUTS.choose(random).unwrap().clone());
    }
    if random.random_ratio(1, 4) {
        run = run.elect(Elect::Lowest);
    }
    let any_ports = [Shape::Connected, Shape::Ring, Shape::Tree, Shape::Complete, Shape::Bipartite];
    if (any_ports.contains(&spec.shape) || spec.shape == Shape::Hypercube) && random.random() {
        run = run.ports(Ports::Shuffled);
    }
    if !spec.fifo && random.random() {
        run = run.links(Links::Reorder);
    }
    if spec.starters == Starters::Any && random.random_ratio(2, 3) {
        run = run.initiators(Initiators::Count(random.random_range(1..=nodes)));
    }
    if spec.timing == Timing::Synchronous {
        return run;
    }
    let may_be_late = spec.starts_when_reached || matches!(spec.starters, Starters::Any);
    if may_be_late && random.random() {
        run = run.stagger(Duration::from_millis(random.random_range(1..100)));
    }
    if spec.endless.is_some() {
        run = run.until(Duration::from_secs(3));
    }
    run.delay(delays.choose(random).unwrap().parse().unwrap())
}
