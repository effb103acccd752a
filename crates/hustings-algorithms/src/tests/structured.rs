//! Complete and bipartite graphs, tori and hypercubes.

mod complete;
mod hypercubes;
mod tampered;
mod torus;

use hustings::protocol::Quantity;
use hustings::{AnyAlgorithm, Initiators, Ports, Report, Run, Verdict};
use tests::{refusal, topology, verified};

use crate::{
    Bipartite, Capture, ChordalLog, ChordalSqrt, Hypercube, HypercubeBroadcast, TorusRendezvous,
    UnorientedBroadcast, UnorientedElection,
};

fn on(algorithm: impl Into<AnyAlgorithm>, spec: &str) -> Run {
    Run::new(algorithm).topology(topology(spec)).seed(1)
}

/// Every message takes a millisecond, so that virtual time counts delays.
fn in_step(run: Run) -> Run {
    run.delay("fixed:1ms".parse().unwrap())
}

/// What the collector measured, to hold it against a bound.
fn measured(report: &Report, quantity: Quantity) -> u128 {
    report.bounds.iter().find(|check| check.quantity == quantity).expect("no such bound").value
}

/// Insists that `run` comes to this `verdict` for this `reason`, on some seed.
#[track_caller]
fn assert_caught(run: Run, verdict: Verdict, reason: &str) {
    let is_caught = |report: Report| {
        report.verdict == verdict && report.violations.iter().any(|found| found.contains(reason))
    };
    let caught = (0..2000).any(|seed| is_caught(run.clone().seed(seed).inline().unwrap()));
    assert!(caught, "no run was {verdict} with `{reason}`");
}

#[test]
fn a_network_of_the_wrong_shape_is_refused_with_one_that_would_do() {
    let cases = [
        (on(Capture, "ring:9"), "complete:9"),
        (on(Bipartite, "complete:8"), "bipartite:4"),
        (on(Bipartite, "star:6"), "bipartite:3"),
        (on(ChordalSqrt, "complete:12"), "chordal:12"),
        (on(ChordalLog, "complete:12"), "chordal:12"),
        (on(TorusRendezvous, "grid:5x5"), "torus:5"),
        (on(HypercubeBroadcast, "ring:8"), "hypercube:3"),
        (on(Hypercube, "complete:16"), "hypercube:4"),
        (on(UnorientedBroadcast, "torus:6"), "hypercube:5"),
        (on(UnorientedElection, "path:2"), "hypercube:1"),
    ];
    for (run, remedy) in cases {
        let text = refusal(&run);
        assert!(text.contains(&format!("`--topology {remedy}`")), "{text}");
        _ = verified(&run.topology(topology(remedy)));
    }
}

#[test]
fn shuffled_ports_are_refused_where_they_must_give_direction() {
    let oriented: [AnyAlgorithm; 5] = [
        ChordalSqrt.into(),
        ChordalLog.into(),
        TorusRendezvous.into(),
        HypercubeBroadcast.into(),
        Hypercube.into(),
    ];
    for algorithm in oriented {
        let remedy = format!("{} with `--ports oriented`", algorithm.spec().example);
        let text = refusal(&Run::new(algorithm).ports(Ports::Shuffled));
        assert!(text.contains(&remedy), "{text}");
    }
}

#[test]
fn the_wrong_number_of_starters_is_refused_with_the_right_one() {
    let cases = [
        (Run::new(TorusRendezvous), 3, 2),
        (Run::new(TorusRendezvous), 1, 2),
        (Run::new(HypercubeBroadcast), 2, 1),
        (Run::new(UnorientedBroadcast), 2, 1),
    ];
    for (run, wrong, right) in cases {
        let text = refusal(&run.initiators(Initiators::Count(wrong)));
        assert!(text.contains(&format!("`--initiators {right}`")), "{text}");
    }
}
