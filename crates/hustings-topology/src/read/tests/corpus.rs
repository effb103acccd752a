//! Real files, against answers that were worked out elsewhere.

use std::path::{Path, PathBuf};

use petgraph::unionfind::UnionFind;
use serde_json::Value;

use super::{ReadOptions, read_file};
use crate::graph::Graph;

fn from_root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The number of components, and the weight of a minimum spanning forest by Kruskal's algorithm.
fn forest(graph: &Graph) -> (usize, f64) {
    let weights = graph.weights.clone().unwrap_or_else(|| vec![1.0; graph.edges.len()]);
    let mut edges: Vec<_> = weights.into_iter().zip(&graph.edges).collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut trees = UnionFind::new(graph.nodes.len());
    edges.retain(|&(_, &(a, b))| trees.union(a, b));
    (graph.nodes.len() - edges.len(), edges.iter().map(|(weight, _)| weight).sum())
}

/// The weights of the trees are from Prim's algorithm, run apart from this crate.
#[test]
fn the_samples_are_connected_and_need_no_change() {
    let samples = [
        ("europe.gml", 50, 90, 14279.0),
        ("datacentre.csv", 12, 16, 25.9),
        ("round-table.dot", 8, 8, 7.0),
    ];
    for (name, nodes, edges, tree) in samples {
        let reading = read_file(&from_root("samples").join(name), &ReadOptions::default()).unwrap();
        let (components, weight) = forest(&reading.graph);
        assert_eq!(
            (reading.graph.nodes.len(), reading.graph.edges.len(), components),
            (nodes, edges, 1),
            "{name}"
        );
        assert!((weight - tree).abs() < 1e-9, "{name}: {weight}");
        assert_eq!(reading.changes, [""; 0], "{name}");
    }
}

#[test]
#[ignore = "needs real network files: set HUSTINGS_CORPUS to their folder"]
fn real_files_give_the_expected_counts_and_weights() {
    let folder =
        PathBuf::from(std::env::var_os("HUSTINGS_CORPUS").expect("HUSTINGS_CORPUS is set"));
    let expected = std::fs::read(folder.join("expected.json")).unwrap();
    for case in serde_json::from_slice::<Vec<Value>>(&expected).unwrap() {
        let path = folder.join(case["file"].as_str().unwrap());
        let graph = read_file(&path, &ReadOptions::default()).unwrap().graph;
        assert_eq!(case["nodes"], graph.nodes.len(), "{path:?}");
        assert_eq!(case["edges"], graph.edges.len(), "{path:?}");
        assert_eq!(case["components"], forest(&graph).0, "{path:?}");
        if let Some(name) = case["weight_attr"].as_str() {
            let graph = read_file(&path, &ReadOptions::default().weight(name)).unwrap().graph;
            let ratio = forest(&graph).1 / case["mst_weight"].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 1e-9, "{path:?}");
        }
    }
}
