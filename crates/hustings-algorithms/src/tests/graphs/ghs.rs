use std::time::Duration;

use hustings::{Links, Run};
use tests::{refusal, verified};

use super::{linked, many, on};
use crate::Ghs;

/// A triangle hangs if deferred messages are retried only when the level changes, or if one blocks
/// its link. The collector also insists that none is left over.
#[test]
fn deferred_messages_are_retried_under_any_schedule_of_a_triangle() {
    let run = on(Ghs, "complete:3").delay("pareto:1ms".parse().unwrap());
    for seed in 0..2000 {
        _ = verified(&run.clone().stagger(Duration::from_millis(seed % 8)).seed(seed));
    }
}

#[test]
fn equal_weights_are_told_apart() {
    let graph = linked((0..8).flat_map(|a| (0..a).map(move |b| (a, b))));
    for report in many(Run::new(Ghs).topology(graph)) {
        assert!(report.is_ok(), "seed {}: {:?}", report.seed, report.violations);
        assert_eq!(report.tree.unwrap().weight, 7.0);
    }
}

#[test]
fn links_that_reorder_are_refused_since_two_nodes_fail_on_them() {
    let run = on(Ghs, "path:2").links(Links::Reorder);
    assert!(refusal(&run).contains("--links fifo"));
    assert!(many(run.unchecked()).any(|report| !report.is_ok()));
}
