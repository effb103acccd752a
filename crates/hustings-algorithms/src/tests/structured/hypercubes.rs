//! Broadcasts and elections on hypercubes, and the collector's check of a broadcast.

use std::sync::mpsc;

use hustings::protocol::{Outcome, Quantity};
use hustings::report::{Detail, Happening};
use hustings::{AnyAlgorithm, Ids, Initiators, Links, Ports, Run, Verdict};
use tests::{expect_ok, verified};

use super::tampered::{Input, tampered};
use super::{assert_caught, in_step, measured, on};
use crate::structured::{hypercube, hypercube_broadcast, port_set::PortSet};
use crate::{Ghs, Hypercube, HypercubeBroadcast, UnorientedBroadcast, UnorientedElection};

fn cube(algorithm: impl Into<AnyAlgorithm>, d: u64) -> Run {
    on(algorithm, &format!("hypercube:{d}")).links(Links::Reorder)
}

fn unoriented(algorithm: impl Into<AnyAlgorithm>, d: u64) -> Run {
    cube(algorithm, d).ports(Ports::Shuffled)
}

#[test]
fn the_oriented_broadcast_takes_a_message_for_each_node_and_a_delay_for_each_dimension() {
    for d in 1..=10 {
        let report = verified(&in_step(cube(HypercubeBroadcast, d)));
        assert_eq!(report.messages.total, (1 << d) - 1);
        assert_eq!(measured(&report, Quantity::TimeFromFirstStart), d.into());
    }
}

#[test]
fn the_unoriented_broadcast_has_its_exact_cost() {
    for (d, cost) in [(1, 2), (2, 5), (3, 11), (4, 24), (7, 197), (10, 1722), (13, 11394)] {
        assert_eq!(verified(&unoriented(UnorientedBroadcast, d)).messages.total, cost);
    }
}

#[test]
fn the_unoriented_broadcast_is_linear() {
    for d in 0..=14 {
        let run = unoriented(UnorientedBroadcast, d).delay("pareto:1ms".parse().unwrap());
        assert!(10 * verified(&run).messages.total <= 17 << d, "{}", run.command_line());
    }
}

#[test]
fn a_node_that_halts_once_informed_starves_the_unoriented_broadcast() {
    let halts = tampered(UnorientedBroadcast, |node, input, cx| {
        if !std::mem::replace(&mut node.flag, true) {
            node.pass(input, cx);
        }
    });
    assert_caught(unoriented(halts, 4), Verdict::Stalled, "never heard the broadcast");
}

#[test]
fn a_garbled_payload_is_caught() {
    use hypercube_broadcast::Message;
    let garbles = tampered(HypercubeBroadcast, |node, input, cx| match input {
        Input::Message(port, _) if node.id.0 == 3 => {
            node.pass(Input::Message(port, Message(0)), cx);
        }
        input => node.pass(input, cx),
    });
    assert_caught(cube(garbles, 3), Verdict::Violated, "heard 0, but the source sent");
}

#[test]
fn a_wrong_payload_is_caught_although_the_right_one_follows() {
    let hasty = tampered(HypercubeBroadcast, |node, input, cx| {
        cx.report(Outcome::Informed(0));
        node.pass(input, cx);
    });
    assert_caught(cube(hasty, 3), Verdict::Violated, "heard different payloads");
}

#[test]
fn the_tournament_elects_the_highest_of_2048_within_7n() {
    for ids in [Ids::Random, Ids::Ascending, Ids::Descending, Ids::BitReversal] {
        for starters in [Initiators::All, Initiators::Count(1)] {
            let report = verified(&cube(Hypercube, 11).ids(ids.clone()).initiators(starters));
            assert_eq!(report.leader, Some(2048));
            assert!(report.messages.total <= 7 * 2048);
        }
    }
}

#[test]
fn the_tournament_is_quick_only_if_everyone_is_awake() {
    let delays = |starters| {
        let report = verified(&in_step(cube(Hypercube, 10)).initiators(starters));
        measured(&report, Quantity::TimeFromFirstStart)
    };
    assert!(delays(Initiators::All) <= (1000 - 10) / 6 + 20);
    assert!(delays(Initiators::Count(1)) >= 1024);
}

#[test]
fn a_match_that_is_stopped_on_its_way_may_never_arrive() {
    use hypercube::Message::Match;
    let stops = tampered(Hypercube, |node, input, cx| match input {
        Input::Message(port, Match(challenge, _)) => {
            node.pass(Input::Message(port, Match(challenge, PortSet::default())), cx);
        }
        input => node.pass(input, cx),
    });
    assert_caught(cube(stops, 5).budget(2000), Verdict::OutOfBudget, "still busy");
}

#[test]
fn the_highest_launcher_wins_and_few_launch() {
    for seed in 0..40 {
        let run = unoriented(UnorientedElection, 5).ids(Ids::Ascending).seed(seed);
        let (launched, launchers) = mpsc::channel();
        let trial = run.prepare().unwrap().observe(Detail::Contents, move |event| {
            if matches!(&event.what, Happening::Send(packet) if packet.text.contains("Axis")) {
                launched.send(event.node as u64 + 1).unwrap();
            }
        });
        let report = expect_ok(&run, trial.inline());
        let launchers: Vec<u64> = launchers.try_iter().collect();
        assert_eq!(report.leader, launchers.iter().copied().max(), "{}", run.command_line());
        assert!(launchers.len() <= 32 / 6, "{}", run.command_line());
    }
}

#[test]
fn the_unoriented_election_is_linear_from_one_starter() {
    for d in 0..=12 {
        let report = verified(&unoriented(UnorientedElection, d).initiators(Initiators::Count(1)));
        assert!(report.messages.total <= 5 << d, "{d} dimensions");
    }
}

/// Observed, not proven.
#[test]
fn the_unoriented_election_is_cheaper_than_ghs_when_all_start() {
    for d in [4, 7, 10] {
        let ours = verified(&unoriented(UnorientedElection, d)).messages.total;
        let theirs = verified(&unoriented(Ghs, d).links(Links::Fifo)).messages.total;
        assert!(ours < theirs, "{ours} against {theirs} on {d} dimensions");
    }
}

/// Observed, not proven. `just sift` goes on to 16 dimensions.
#[test]
fn sifting_averages_at_most_ten_messages_a_node_when_all_start() {
    let most = std::env::var("DIMENSIONS").map_or(11, |most| most.parse().unwrap());
    for d in 7..=most {
        let summary = unoriented(crate::SiftingElection, d).sweep(20).execute().unwrap();
        let each = summary.messages.mean / f64::from(1 << d);
        println!("{d} dimensions: {each:.2} messages a node");
        assert!(summary.is_ok() && each <= 10.0, "{each} messages a node on {d} dimensions");
    }
}
