//! The cases on which a plausible version of each algorithm goes wrong.

use hustings::protocol::{Algorithm, Family, NodeId, Outcome, Port, Protocol, Shape};
use hustings::{Elect, Ids, Initiators, Links, Ports, Verdict, catalogue};
use tests::{refusal, verified};

use super::by_hand::Ring;
use super::{named, on_ring, reports, with_ids};
use crate::ring::steps::Message::{self, Elected, Token};
use crate::{ChangRoberts, Franklin, HirschbergSinclair, LeLann};
use crate::{Peterson, PetersonAlternating, PetersonFibonacci};

fn started<A: Algorithm<Knows = NodeId>>(algorithm: A, ids: &[u64]) -> Ring<A::Node> {
    Ring::started(ids.iter().map(|&id| algorithm.node(NodeId(id))), &[])
}

fn leader(id: u64) -> Outcome {
    Outcome::Leader(NodeId(id))
}

#[test]
fn lelann_is_not_misled_when_a_low_token_overtakes_the_highest() {
    let mut ring = started(LeLann, &[2, 1]);
    ring.deliver(1, 0);
    // The token of 1 gets home before 1 has seen that of 2.
    ring.deliver(0, 1);
    assert!(ring.desks[1].outcomes.is_empty());
    ring.settle();
    assert_eq!(ring.reporting(&leader(2)), [0, 1]);
}

#[test]
fn chang_roberts_passes_on_the_leaders_id_and_stops_it_after_one_tour() {
    let mut ring = started(ChangRoberts, &[1, 3, 2]);
    ring.settle();
    assert_eq!(ring.reporting(&leader(3)), [0, 1, 2]);
}

#[test]
fn hirschberg_sinclair_announces_once_though_both_probes_come_home() {
    // At these sizes a probe is home on its last hop, where it must not be answered.
    for nodes in [1, 2, 4, 8, 16] {
        let report = verified(&on_ring(HirschbergSinclair, nodes).initiators(Initiators::Count(1)));
        let replies = 2 * (nodes as u64 - 1);
        assert_eq!(report.messages.of_kind("announce"), nodes as u64);
        assert_eq!(report.messages.of_kind("reply"), replies);
    }
}

#[test]
fn hirschberg_sinclair_serves_probes_even_after_the_announcement() {
    let run = with_ids(HirschbergSinclair, &[6, 1, 4, 2, 3, 5]).links(Links::Reorder);
    let run = run.delay("pareto:1ms".parse().unwrap());
    assert!(reports(run, 2000).all(|report| report.messages.total == 60 + 6));
}

#[test]
fn a_node_that_loses_forwards_what_it_holds() {
    let mut ring = started(PetersonAlternating, &[2, 1]);
    ring.deliver(1, 0);
    // The second step of 2 reaches 1 before the first does.
    ring.deliver(0, 1);
    assert!(ring.desks[1].sent.is_empty());
    ring.deliver(0, 0);
    assert_eq!(ring.desks[1].sent, [(Port::PREV, Token { step: 2, value: NodeId(2) })]);
    ring.settle();
    assert_eq!(ring.reporting(&leader(2)), [0, 1]);
}

#[test]
fn the_order_in_which_held_tokens_came_leaves_no_trace() {
    let holding = |order: [usize; 2]| {
        let mut ring = started(Franklin, &[2, 1]);
        ring.deliver(1, 0);
        ring.deliver(1, 0);
        order.into_iter().for_each(|overtaking| ring.deliver(0, overtaking));
        assert_eq!(ring.desks[0].sent.len(), 2, "the tokens of the first step are still to come");
        ring.nodes
    };
    assert_eq!(holding([2, 2]), holding([3, 2]));
}

#[test]
fn a_token_that_overtakes_is_not_taken_for_the_one_before() {
    let cases: [(&str, &[u64], u64); 3] = [
        ("peterson", &[2, 1], 8),
        ("peterson-fibonacci", &[3, 1, 2], 12),
        ("franklin", &[3, 1, 2], 15),
    ];
    for (name, ids, total) in cases {
        let run = with_ids(named(name), ids).links(Links::Reorder);
        for report in reports(run.delay("exp:5ms".parse().unwrap()), 500) {
            let result = (report.verdict, report.messages.total);
            assert_eq!(result, (Verdict::Ok, total), "{name}, seed {}", report.seed);
        }
    }
}

/// The index of the node that announces 3, once every node has been seen to decide just once.
fn announcer<A>(algorithm: A, ids: &[u64]) -> usize
where
    A: Algorithm<Knows = NodeId, Node: Protocol<Message = Message>>,
{
    let mut ring = started(algorithm, ids);
    let announcer = loop {
        let from = ring.desks.iter().position(|desk| !desk.sent.is_empty()).unwrap();
        if ring.desks[from].sent[0].1 == Elected(NodeId(3)) {
            break from;
        }
        ring.deliver(from, 0);
    };
    ring.settle();
    assert_eq!(ring.reporting(&leader(3)), [0, 1, 2]);
    announcer
}

#[test]
fn where_values_travel_the_leader_passes_on_anothers_announcement() {
    assert_eq!(announcer(Peterson, &[3, 1, 2]), 1);
    assert_eq!(announcer(PetersonFibonacci, &[3, 1, 2]), 2);
}

#[test]
fn peterson_alternating_deadlocks_on_two_nodes_without_orientation() {
    let run = on_ring(PetersonAlternating, 2).ports(Ports::Shuffled).unchecked();
    assert!(reports(run, 20).any(|report| report.verdict == Verdict::Stalled));
}

#[test]
fn peterson_alternating_exceeds_1_44_n_log_n_by_more_than_a_constant() {
    let report = verified(&on_ring(PetersonAlternating, 987).ids(Ids::Fibonacci));
    // 1.44 n log n is 14,137.
    assert_eq!(report.messages.of_kind("token"), 14_805);
}

#[test]
fn only_those_that_need_no_orientation_take_shuffled_ports() {
    let mut unoriented = Vec::new();
    for algorithm in catalogue::all().into_iter().filter(|each| each.spec().family == Family::Ring)
    {
        let spec = algorithm.spec();
        let run = on_ring(algorithm, 2).ports(Ports::Shuffled);
        match spec.shape {
            Shape::Ring => unoriented.push(verified(&run).algorithm),
            _ => assert!(refusal(&run).contains("needs an oriented ring"), "{}", spec.name),
        }
    }
    assert_eq!(unoriented, ["hirschberg-sinclair", "franklin", "coin-flip"]);
}

#[test]
fn dolev_is_peterson_and_elects_the_lowest_when_asked() {
    let report = verified(&with_ids(named("dolev"), &[5, u64::MAX, 0, 9]).elect(Elect::Lowest));
    assert_eq!((report.algorithm, report.leader), ("peterson", Some(0)));
}
