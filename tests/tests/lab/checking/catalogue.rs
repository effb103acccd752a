//! Every asynchronous algorithm that ships, on its smallest interesting networks.

use hustings::algorithms::{Ghs, MonteCarlo, Philosophers, TimeSlice};
use hustings::check::Verdict;
use hustings::protocol::Timing;
use hustings::{Elect, Links, Ports, Run, catalogue};

use super::{on, states, violated};

/// An algorithm with any setting, a network, and its states under seed 1 and within two rounds. The
/// counts are pinned so that a search cannot shrink unnoticed.
const CASES: &[(&str, &str, u64)] = &[
    ("lelann", "ring:3", 100),
    ("chang-roberts", "ring:5", 1075),
    ("hirschberg-sinclair", "ring:3", 708),
    ("franklin", "ring:3", 342),
    ("peterson", "ring:4", 431),
    ("peterson-alternating", "ring:4", 356),
    ("peterson-fibonacci", "ring:4", 294),
    ("coin-flip", "ring:2", 93),
    ("itai-rodeh", "ring:3", 1831),
    ("tree", "star:4", 1884),
    ("echo", "complete:3", 85),
    ("echo-all", "complete:3", 6364),
    ("echo-extinction", "complete:3", 658),
    ("echo-adoption", "complete:3", 422),
    ("ghs", "complete:3", 354),
    ("kkm", "complete:3", 108),
    ("yo-yo", "path:3", 135),
    ("election-to-tree", "complete:3", 356),
    ("tree-to-election", "complete:3", 1995),
    ("name-intervals", "complete:3", 133),
    ("name-paths", "complete:3", 85),
    ("itai-rodeh-echo", "path:3", 4373),
    ("capture", "complete:3", 80),
    ("bipartite", "bipartite:2", 755),
    ("chordal-sqrt", "chordal:3", 2222),
    ("chordal-log", "chordal:3", 1209),
    ("torus-rendezvous", "torus:3", 15589),
    ("hypercube-broadcast", "hypercube:3", 337),
    ("hypercube", "hypercube:2", 667),
    ("unoriented-broadcast", "hypercube:3", 969),
    ("unoriented-election", "hypercube:2", 3026),
    ("sifting-election", "hypercube:1", 71),
    ("philosophers meals=1", "ring:3", 1306),
    ("philosophers meals=unlimited", "ring:3", 17719),
    ("bully", "complete:3", 116),
    ("omega", "complete:3", 461),
    ("raft-election", "complete:2", 108),
    ("quorum-lease", "complete:3", 228),
    ("drinking meals=1", "path:3", 2623),
    ("drinking meals=unlimited", "path:2", 115),
];

fn name(algorithm: &str) -> &str {
    algorithm.split(' ').next().unwrap()
}

fn run(algorithm: &str, network: &str) -> Run {
    let settings = algorithm.split(' ').filter_map(|word| word.split_once('='));
    let run = on(catalogue::find(name(algorithm)).unwrap(), network);
    settings.fold(run, |run, (key, value)| run.set(key, value).unwrap())
}

#[test]
fn every_asynchronous_algorithm_has_a_case() {
    for spec in catalogue::all().iter().map(|algorithm| algorithm.spec()) {
        let can_be_ok = spec.timing != Timing::Synchronous && spec.error_rate == 0.0;
        assert_eq!(CASES.iter().any(|case| name(case.0) == spec.name), can_be_ok, "{}", spec.name);
    }
}

#[test]
fn each_case_is_ok_with_the_states_that_it_had() {
    let count = |&(algorithm, network, _): &(&'static str, &'static str, u64)| {
        (algorithm, network, states(run(algorithm, network).check()))
    };
    let changed: Vec<_> = CASES.iter().map(count).filter(|now| !CASES.contains(now)).collect();
    assert_eq!(changed, []);
}

#[test]
fn none_needs_more_of_links_ports_or_ids_than_it_declares() {
    for &(algorithm, network, _) in CASES.iter().filter(|case| case.2 < 2500) {
        let mut run = run(algorithm, network).seed(2).elect(Elect::Lowest);
        for loosen in [|run: Run| run.links(Links::Reorder), |run: Run| run.ports(Ports::Shuffled)]
        {
            run = Some(loosen(run.clone())).filter(|run| run.prepare().is_ok()).unwrap_or(run);
        }
        states(run.check());
    }
}

#[test]
fn monte_carlo_can_elect_two_leaders() {
    violated(MonteCarlo::default(), run("monte-carlo", "ring:3").check(), "several leaders");
}

#[test]
fn ghs_and_the_philosophers_need_links_that_keep_order() {
    let reordered = |name| run(name, "path:2").links(Links::Reorder).unchecked().check();
    violated(Ghs, reordered("ghs"), "never decided");
    let clash = violated(Philosophers::default(), reordered("philosophers"), "at the same time");
    assert_eq!(clash.steps.len(), 6);
}

#[test]
fn a_verdict_says_at_which_round_it_stops() {
    let findings = run("coin-flip", "ring:2").check().rounds(5).execute().unwrap();
    assert!(findings.is_ok());
    assert!(findings.coverage.not_varied.contains(&"what follows round 5".to_owned()));
}

#[test]
fn a_network_that_is_too_large_is_incomplete() {
    let check = || run("ghs", "grid:30x30").check();
    for (check, limit) in [(check().states(500), "500 states"), (check().memory(4 << 20), "4 MiB")]
    {
        let findings = check.execute().unwrap();
        assert_eq!(findings.verdict, Verdict::Incomplete);
        assert!(findings.stopped_at.unwrap().ends_with(limit));
    }
    // The first search fits this budget exactly, and the second does not.
    let findings = run("philosophers meals=1", "ring:3").check().states(1306).execute().unwrap();
    assert_eq!((findings.verdict, findings.tallied_states), (Verdict::Incomplete, Some(1306)));
}

#[test]
fn a_synchronous_algorithm_is_refused() {
    let refusal = Run::new(TimeSlice::default()).check().execute().unwrap_err();
    assert!(refusal.to_string().contains("synchronous"));
}
