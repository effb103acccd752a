//! Rendezvous on a torus, and the collector's check of it.

use std::time::Duration;

use hustings::protocol::{NodeId, Outcome, Port, Quantity};
use hustings::{AnyAlgorithm, Ids, Initiators, Links, Run, Verdict};
use tests::verified;

use super::tampered::{Input, tampered};
use super::{assert_caught, in_step, measured, on};
use crate::TorusRendezvous;
use crate::structured::torus_rendezvous::Message;

/// The nodes are numbered from 1, row by row.
fn between(algorithm: impl Into<AnyAlgorithm>, side: u64, starters: [u64; 2]) -> Run {
    on(algorithm, &format!("torus:{side}"))
        .ids(Ids::Ascending)
        .initiators(Initiators::Ids(starters.into()))
}

#[test]
fn any_two_nodes_meet_however_late_the_second_starts() {
    for side in 2..=5 {
        let pairs = (1..=side * side).flat_map(|a| (1..a).map(move |b| [a, b]));
        for (seed, starters) in (0..).zip(pairs) {
            let run = between(TorusRendezvous, side, starters).seed(seed).links(Links::Reorder);
            for stagger in [0, 20, 1000].map(Duration::from_millis) {
                let report = verified(&run.clone().stagger(stagger));
                // The two findings go round the columns once between them, unless there is only one.
                let share_a_column = starters[0] % side == starters[1] % side;
                assert_eq!(report.messages.total, if share_a_column { 4 * side } else { 5 * side });
            }
        }
    }
}

#[test]
fn diagonal_neighbours_take_as_long_as_the_bound_allows() {
    let report = verified(&in_step(between(TorusRendezvous, 6, [1, 8])));
    assert_eq!(measured(&report, Quantity::TimeFromLastStart), 2 * 6 - 2);
}

#[test]
fn starters_in_one_row_miss_each_other_without_marks_of_their_own() {
    let unmarked = tampered(TorusRendezvous, |node, input, cx| match input {
        Input::Start => cx.send_each([Port::EAST, Port::SOUTH], Message::Probe(node.id)),
        input => node.pass(input, cx),
    });
    _ = verified(&between(unmarked.clone(), 4, [1, 7]));
    assert_caught(between(unmarked, 4, [1, 3]), Verdict::Stalled, "nodes 1 and 3 never met");
}

#[test]
fn a_starter_that_halts_on_meeting_may_strand_the_other() {
    let halts = tampered(TorusRendezvous, |node, input, cx| {
        if !node.flag {
            node.flag =
                matches!(input, Input::Message(_, Message::Found { row, .. }) if row == node.id);
            node.pass(input, cx);
        }
    });
    let run = between(halts, 4, [1, 3]).links(Links::Reorder).delay("exp:5ms".parse().unwrap());
    assert_caught(run, Verdict::Stalled, "never met");
}

#[test]
fn meeting_the_wrong_node_is_caught() {
    let mistaken = tampered(TorusRendezvous, |node, input, cx| match input {
        Input::Message(_, Message::Found { row, .. }) if row == node.id => {
            cx.report(Outcome::Met(NodeId(16)));
        }
        input => node.pass(input, cx),
    });
    assert_caught(between(mistaken, 4, [1, 7]), Verdict::Violated, "node 1 took 16 for");
}

#[test]
fn a_wrong_guess_is_caught_although_the_right_one_follows() {
    let hasty = tampered(TorusRendezvous, |node, input, cx| {
        if matches!(input, Input::Start) {
            cx.report(Outcome::Met(node.id));
        }
        node.pass(input, cx);
    });
    assert_caught(between(hasty, 4, [1, 7]), Verdict::Violated, "met more than one node");
}

#[test]
fn a_bystander_that_claims_a_meeting_is_caught() {
    let meddles = tampered(TorusRendezvous, |node, input, cx| {
        if let (NodeId(2), Input::Message(_, Message::Probe(starter))) = (node.id, &input) {
            cx.report(Outcome::Met(*starter));
        }
        node.pass(input, cx);
    });
    assert_caught(between(meddles, 4, [1, 7]), Verdict::Violated, "2 met 1, but is no starter");
}
