//! Real networks.

use std::path::PathBuf;

use hustings::protocol::{Family, Shape};
use hustings::{Initiators, ReadOptions, Run, Topology, catalogue};
use serde_json::Value;
use tests::verified;

#[test]
#[ignore = "needs real network files: set HUSTINGS_CORPUS to their folder"]
fn each_algorithm_for_any_graph_is_verified_on_every_reference_network() {
    let folder =
        PathBuf::from(std::env::var_os("HUSTINGS_CORPUS").expect("HUSTINGS_CORPUS is set"));
    let index = std::fs::read(folder.join("expected.json")).unwrap();
    for case in serde_json::from_slice::<Vec<Value>>(&index).unwrap() {
        let path = folder.join(case["file"].as_str().unwrap());
        let network = Topology::read(path, &ReadOptions::default()).unwrap().largest_component();
        for algorithm in catalogue::all() {
            let spec = algorithm.spec();
            if spec.shape == Shape::Connected
                && matches!(spec.family, Family::Graph | Family::Naming)
            {
                let initiators = match spec.name {
                    "echo-all" => Initiators::Count(network.nodes().min(8)),
                    _ => Initiators::All,
                };
                let run = Run::new(algorithm).topology(network.clone()).initiators(initiators);
                _ = verified(&run.seed(1));
            }
        }
    }
}
