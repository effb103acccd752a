//! The built-in families, port labellings and id layouts, against their definitions.

use std::collections::BTreeSet;

use hustings_core::{Port, Shape};
use hustings_topology::{End, Ids, Network, Ports, Topology};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn network(spec: &str, shape: Shape, ports: Ports, seed: u64) -> Network {
    Network::builder(&spec.parse().unwrap()).shape(shape).ports(ports).build(seed).unwrap()
}

fn oriented(spec: &str, shape: Shape) -> Network {
    network(spec, shape, Ports::Oriented, 0)
}

fn ids(layout: &str, nodes: usize, seed: u64) -> Vec<u64> {
    let topology = format!("ring:{nodes}").parse().unwrap();
    let network = Network::builder(&topology).ids(&layout.parse().unwrap()).build(seed).unwrap();
    network.ids().iter().map(|id| id.0).collect()
}

/// Where the ports of `node` lead, in their order.
fn neighbours(network: &Network, node: usize) -> Vec<usize> {
    network.far_ends(node).iter().map(|end| end.node()).collect()
}

/// The links without their ports.
fn links(network: &Network) -> BTreeSet<([usize; 2], u64)> {
    network.links().map(|link| (link.ends.map(End::node), link.weight.to_bits())).collect()
}

fn reached(network: &Network) -> usize {
    let (mut seen, mut waiting) = (BTreeSet::from([0]), vec![0]);
    while let Some(node) = waiting.pop() {
        waiting.extend(neighbours(network, node).into_iter().filter(|&next| seen.insert(next)));
    }
    seen.len()
}

fn assert_mutual(network: &Network) {
    for node in 0..network.nodes() {
        for port in Port::all(network.degree(node)) {
            let far = network.far_end(node, port);
            assert_ne!(far, End::new(node, port));
            assert_eq!(network.far_end(far.node(), far.port()), End::new(node, port));
            assert_eq!(network.link(far.node(), far.port()), network.link(node, port));
        }
    }
}

/// A spec of any family, with the numbers of nodes and edges of its simple graph.
fn family() -> impl Strategy<Value = (String, usize, usize)> {
    (1..20_usize, 1..7_usize, 0..200_usize).prop_flat_map(|(n, m, extra)| {
        let pairs = n * (n - 1) / 2;
        let (side, dimension, edges) = (m + 1, m - 1, pairs.min(n - 1 + extra));
        proptest::sample::select(vec![
            (format!("ring:{n}"), n, n.min(pairs)),
            (format!("path:{n}"), n, n - 1),
            (format!("star:{n}"), n, n - 1),
            (format!("tree:{n}"), n, n - 1),
            (format!("complete:{n}"), n, pairs),
            (format!("chordal:{n}"), n, pairs),
            (format!("bipartite:{m}"), 2 * m, m * m),
            (format!("grid:{n}x{m}"), n * m, n * (m - 1) + m * (n - 1)),
            (format!("torus:{side}"), side * side, if side == 2 { 4 } else { 2 * side * side }),
            (format!("hypercube:{dimension}"), 1 << dimension, (dimension << dimension) / 2),
            (format!("random:{n},{edges}"), n, edges),
        ])
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_family_is_simple_connected_and_of_its_size((spec, nodes, edges) in family(), seed: u64) {
        let network = network(&spec, Shape::Connected, Ports::Oriented, seed);
        prop_assert_eq!(network.topology().to_string(), spec);
        prop_assert_eq!((network.topology().nodes(), network.nodes(), reached(&network)), (nodes, nodes, nodes));
        prop_assert_eq!((network.edges(), links(&network).len()), (edges, edges));
        prop_assert!(links(&network).iter().all(|([a, b], _)| a != b));
        assert_mutual(&network);
    }

    #[test]
    fn shuffling_only_permutes_ports((spec, ..) in family(), seed: u64) {
        let build = |ports| network(&spec, Shape::Connected, ports, seed);
        let shuffled = build(Ports::Shuffled);
        assert_mutual(&shuffled);
        prop_assert_eq!(links(&shuffled), links(&build(Ports::Oriented)));
        prop_assert!(shuffled.links().eq(build(Ports::Shuffled).links()));
    }

    #[test]
    fn a_layout_is_a_permutation(nodes in 1..300_usize, seed: u64) {
        for layout in ["random", "ascending", "descending", "bit-reversal", "fibonacci"] {
            let mut ids = ids(layout, nodes, seed);
            ids.sort_unstable();
            prop_assert!(ids.into_iter().eq(1..=nodes as u64), "{}", layout);
        }
    }
}

#[test]
fn oriented_ports_lead_where_the_shape_says() {
    let check = |spec: String, shape, expected: &dyn Fn(usize) -> Vec<usize>| {
        let network = oriented(&spec, shape);
        assert_mutual(&network);
        for node in 0..network.nodes() {
            assert_eq!(neighbours(&network, node), expected(node), "node {node} of {spec}");
        }
    };
    for n in 1..9 {
        check(format!("ring:{n}"), Shape::OrientedRing, &|x| vec![(x + 1) % n, (x + n - 1) % n]);
        check(format!("chordal:{n}"), Shape::Chordal, &|x| {
            (1..n).map(|hop| (x + hop) % n).collect()
        });
        check(format!("hypercube:{n}"), Shape::OrientedHypercube, &|x| {
            (0..n).map(|bit| x ^ (1 << bit)).collect()
        });
        let side = n + 1;
        let at = |row, column| row % side * side + column % side;
        check(format!("torus:{side}"), Shape::Torus, &|x| {
            let (row, column) = (x / side, x % side);
            vec![at(row, column + 1), at(row, column + n), at(row + 1, column), at(row + n, column)]
        });
    }
}

#[test]
fn a_message_on_a_ring_or_torus_arrives_at_the_opposite_port() {
    let rings =
        ["ring:1", "ring:2", "ring:5", "complete:3", "grid:2x2", "bipartite:2", "random:3,3"];
    let networks = rings.map(|spec| oriented(spec, Shape::OrientedRing));
    for network in
        networks.into_iter().chain(["torus:2", "torus:3"].map(|spec| oriented(spec, Shape::Torus)))
    {
        for [near, far] in network.links().map(|link| link.ends) {
            assert_eq!(far.port(), near.port().opposite(), "{}", network.topology());
        }
    }
}

#[test]
fn tiny_rings_keep_their_degree_when_shuffled() {
    for seed in 0..20 {
        for (spec, edges) in [("ring:1", 1), ("ring:2", 2)] {
            let network = network(spec, Shape::Ring, Ports::Shuffled, seed);
            assert_mutual(&network);
            assert_eq!((network.degree(0), network.links().count()), (2, edges));
        }
    }
}

#[test]
fn seeds_reach_every_port_order_id_order_and_tree() {
    let seeds = || 0..400;
    let build = |spec, ports, seed| network(spec, Shape::Connected, ports, seed);
    let ports: BTreeSet<_> =
        seeds().map(|seed| neighbours(&build("star:4", Ports::Shuffled, seed), 0)).collect();
    let orders: BTreeSet<_> = seeds().map(|seed| ids("random", 3, seed)).collect();
    let ends = |tree| links(&tree).into_iter().map(|(ends, _)| ends).collect::<Vec<_>>();
    let trees: BTreeSet<_> =
        seeds().map(|seed| ends(build("tree:4", Ports::Oriented, seed))).collect();
    // By Cayley's formula there are 4² trees on four nodes.
    assert_eq!((ports.len(), orders.len(), trees.len()), (6, 6, 16));
}

#[test]
fn layouts_give_their_known_orders() {
    assert_eq!(ids("ascending", 3, 0), [1, 2, 3]);
    assert_eq!(ids("descending", 3, 0), [3, 2, 1]);
    assert_eq!(ids("5, 2,9", 3, 0), [5, 2, 9]);
    assert_eq!(ids("bit-reversal", 8, 0), [1, 5, 3, 7, 2, 6, 4, 8]);
    assert_eq!(ids("fibonacci", 6, 0), [4, 6, 3, 5, 2, 1]);
    assert_eq!(ids("fibonacci", 8, 0), [5, 7, 3, 4, 8, 2, 6, 1]);
}

#[test]
fn impossible_specs_are_refused_with_the_cause() {
    let most = usize::MAX;
    let cases = [
        ("ring:0", "no nodes"),
        ("grid:0x5", "no nodes"),
        ("torus:1", "too small"),
        ("hypercube:64", "too large"),
        ("complete:100000", "too large"),
        (&format!("hypercube:{most}"), "too large"),
        (&format!("grid:{most}x{most}"), "too large"),
        (&format!("torus:{most}"), "too large"),
        (&format!("bipartite:{most}"), "too large"),
        ("ring:100000000000000000000000", "too large"),
        ("random:4,100", "from 3 to 6 links"),
        ("random:4,2", "from 3 to 6 links"),
        ("ring:-1", "`ring:16`"),
        ("grid:4", "`grid:4x3`"),
        ("rnig:4", "did you mean `ring`"),
    ];
    for (spec, words) in cases {
        let refusal = spec.parse::<Topology>().unwrap_err().to_string();
        assert!(refusal.contains(words), "{spec}: {refusal}");
    }
}

#[test]
fn wrong_ids_and_shapes_are_refused_with_the_cause() {
    let topology = "path:3".parse().unwrap();
    let builder = || Network::builder(&topology);
    let (twice, few) = (Ids::List(vec![5, 2, 5]), Ids::List(vec![5, 2]));
    let ring = "ring:3".parse().unwrap();
    let cases = [
        (builder().ids(&twice), "5 is listed twice"),
        (builder().ids(&few), "2 ids are listed for 3 nodes"),
        (builder().shape(Shape::Ring), "needs a ring"),
        (builder().shape(Shape::Bipartite), "needs a complete bipartite graph"),
        (Network::builder(&ring).shape(Shape::Tree), "needs a tree"),
        (Network::builder(&ring).shape(Shape::OrientedRing).ports(Ports::Shuffled), "orientation"),
    ];
    for (builder, words) in cases {
        let refusal = builder.build(0).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}
