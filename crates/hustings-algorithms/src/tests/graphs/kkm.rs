use hustings::protocol::Algorithm;
use hustings::{AnyAlgorithm, Initiators, Links, Verdict};
use tests::{refusal, verified};

use super::{many, on, verify_varied};
use crate::Kkm;
use crate::graph::kkm::Traversal::{Complete, DepthFirst, Ring, Tarry};

#[test]
fn every_other_traversal_is_verified() {
    for traversal in [Tarry, Ring, Complete] {
        verify_varied(Kkm::default().traversal(traversal));
    }
}

#[test]
fn a_lone_token_costs_just_its_traversal() {
    let cases = [
        (DepthFirst, "random:20,50", 100),
        (Tarry, "random:20,50", 100),
        (Ring, "ring:20", 20),
        (Complete, "complete:20", 38),
    ];
    for (traversal, topology, cost) in cases {
        let run = on(Kkm::default().traversal(traversal), topology);
        let messages = verified(&run.initiators(Initiators::Count(1))).messages;
        assert_eq!([messages.of_kind("annex"), messages.of_kind("chase")], [cost, 0]);
    }
}

#[test]
fn a_lone_node_wins_at_its_first_step() {
    for traversal in [DepthFirst, Tarry, Complete] {
        let report = verified(&on(Kkm::default().traversal(traversal), "complete:1"));
        assert_eq!((report.leader, report.messages.total), (Some(1), 0));
    }
}

#[test]
fn the_highest_id_seldom_wins() {
    let wins = many(on(Kkm::default(), "grid:8x8")).filter(|report| report.leader == Some(64));
    assert!(wins.count() < 50);
}

#[test]
fn links_that_reorder_are_refused_since_a_chase_can_overtake_its_quarry() {
    let run = on(Kkm::default(), "path:2").links(Links::Reorder);
    assert!(refusal(&run).contains("--links fifo"));
    assert!(many(run.unchecked()).any(|report| report.verdict == Verdict::Stalled));
}

#[test]
fn a_traversal_is_set_by_name_and_needs_its_own_network() {
    let kkm = AnyAlgorithm::from(Kkm::default());
    assert_eq!(
        kkm.set("traversal", "tarry").unwrap().spec(),
        Kkm::default().traversal(Tarry).spec()
    );
    assert_eq!(kkm.set("traversal", "tary").unwrap_err().fix(), "did you mean `tarry`?");
    for name in ["ring", "complete"] {
        let refusal = refusal(&on(kkm.set("traversal", name).unwrap(), "grid:3x3"));
        assert!(refusal.contains(&format!("{name}:9")), "{refusal}");
    }
}
