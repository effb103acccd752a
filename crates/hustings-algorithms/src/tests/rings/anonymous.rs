//! Elections by chance.

use hustings::protocol::{Algorithm, Outcome, Size};
use hustings::report::{NodeName, Summary};
use hustings::{Ids, Initiators, Links, Run, Verdict};
use tests::{refusal, verified};

use super::by_hand::Ring;
use super::{named, on_ring, reports};
use crate::ring::itai_rodeh::{self, Draw};
use crate::{CoinFlip, ItaiRodeh, MonteCarlo};

fn swept(run: Run) -> Summary {
    let summary = run.sweep(20_000).execute().unwrap();
    assert!(summary.is_ok(), "{:?}", summary.failures[0]);
    summary
}

#[test]
fn the_mean_rounds_are_as_computed() {
    let cases = [
        (on_ring(CoinFlip, 2), 2.0),
        (on_ring(ItaiRodeh::default(), 3), 1.688),
        (on_ring(ItaiRodeh::default(), 8), 1.498),
        (on_ring(ItaiRodeh::default().range(2), 8), 3.589),
        (on_ring(ItaiRodeh::default().range(64), 8), 1.062),
    ];
    for (run, expected) in cases {
        let mean = swept(run.clone()).rounds.unwrap().mean;
        assert!((mean - expected).abs() < 0.05, "{mean} rounds: {}", run.command_line());
    }
}

#[test]
fn each_further_round_of_coin_flip_is_half_as_likely() {
    let runs = swept(on_ring(CoinFlip, 2).links(Links::Reorder)).runs_by_rounds;
    // No standard deviation here exceeds 71.
    assert!((1..=5).all(|rounds| runs[&rounds].abs_diff(20_000 >> rounds) < 300), "{runs:?}");
}

#[test]
fn monte_carlo_errs_but_no_more_often_than_epsilon() {
    for (nodes, epsilon) in [(2, 0.1), (8, 0.1), (8, 0.01)] {
        for links in [Links::Fifo, Links::Reorder] {
            let run = on_ring(MonteCarlo::default().epsilon(epsilon), nodes).links(links);
            let rate = swept(run).error_rate.unwrap();
            // On two nodes a tie has just that chance, so allow three standard deviations.
            let slack = if nodes == 2 { 0.0064 } else { 0.0 };
            assert!(rate.errors > 0 && rate.observed <= epsilon + slack, "{nodes}: {rate:?}");
        }
    }
}

#[test]
fn ids_make_no_difference() {
    for (name, nodes) in [("coin-flip", 2), ("itai-rodeh", 9), ("monte-carlo", 9)] {
        let hash = |ids| verified(&on_ring(named(name), nodes).ids(ids)).trace_hash;
        assert!(named(name).is_anonymous());
        assert_eq!(hash(Ids::Ascending), hash(Ids::Descending));
    }
}

#[test]
fn each_node_is_named_by_its_distance_from_the_leader() {
    for name in ["itai-rodeh", "monte-carlo"] {
        let report = verified(&on_ring(named(name), 5).initiators(Initiators::Ids(vec![3])));
        assert_eq!(report.names.unwrap(), [2, 3, 4, 0, 1].map(|hops| Some(NodeName::Number(hops))));
    }
}

#[test]
fn coin_flip_holds_a_flip_that_comes_early() {
    let mut ring = Ring::started([(); 2].map(|()| CoinFlip.node(())), &[&[1, 0], &[1, 1]]);
    ring.deliver(1, 0);
    // Taken for the first flip, this tails would make node 1 lead a round too soon.
    ring.deliver(0, 1);
    assert_eq!(ring.desks[1].outcomes, [Outcome::Round(1)]);
    ring.settle();
    assert_eq!(ring.reporting(&Outcome::Lead), [1]);
    assert_eq!(ring.reporting(&Outcome::Follow), [0]);
}

#[test]
fn itai_rodeh_ranks_a_later_round_above_a_higher_value() {
    let nodes = [Size(2); 2].map(|size| ItaiRodeh::default().node(size));
    let mut ring = Ring::started(nodes, &[&[1, 0], &[1]]);
    ring.deliver(0, 0);
    ring.deliver(1, 1);
    let draw = Draw { round: 2, value: 0 };
    assert_eq!(ring.desks[0].sent[0].1, itai_rodeh::Message::Token { draw, hops: 1, tied: false });
    // It meets node 1, still in the first round with the value 1.
    ring.settle();
    assert_eq!(ring.reporting(&Outcome::Lead), [0]);
}

#[test]
fn itai_rodeh_needs_no_fifo_even_when_ties_are_common() {
    let run = on_ring(ItaiRodeh::default().range(3), 6).links(Links::Reorder);
    assert!(reports(run.delay("pareto:1ms".parse().unwrap()), 3000).all(|report| report.is_ok()));
}

#[test]
fn itai_rodeh_with_a_range_of_one_never_ends() {
    let run = on_ring(named("itai-rodeh").set("range", "1").unwrap(), 4);
    assert!(refusal(&run).contains("a range of 1 can never break a tie"));
    assert!(refusal(&on_ring(ItaiRodeh::default().range(0), 4)).contains("a range of 0"));
    let report = run.unchecked().budget(2000).inline().unwrap();
    assert_eq!((report.verdict, report.leaders), (Verdict::OutOfBudget, 0));
    assert!(report.rounds > Some(100));
}

#[test]
fn itai_rodeh_with_a_wrong_size_elects_none_or_several() {
    let told = |size| on_ring(ItaiRodeh::default().size(size), 6);
    assert!(refusal(&told(7)).contains("the exact size 6, not 7"));
    let leaders = |size| reports(told(size).unchecked(), 300).map(|report| report.leaders);
    assert!((0..=2).all(|count| leaders(3).any(|leaders| leaders == count)));
    assert!(leaders(7).all(|leaders| leaders == 0));
}

#[test]
fn monte_carlo_can_fail_on_a_tie_below_the_highest_value() {
    let nodes = [Size(3); 3].map(|size| MonteCarlo::default().node(size));
    let mut ring = Ring::started(nodes, &[&[5], &[2], &[2]]);
    ring.deliver(1, 0);
    ring.deliver(0, 0);
    ring.deliver(1, 0);
    // The 5 overtakes the announcement of node 2.
    ring.deliver(2, 2);
    ring.settle();
    assert_eq!(ring.reporting(&Outcome::Lead), [0, 2]);
    assert_eq!(ring.reporting(&Outcome::Follow), [1]);
}

#[test]
fn several_leaders_are_a_verdict_with_every_bound_kept() {
    let run = on_ring(MonteCarlo::default().epsilon(0.9), 3);
    let report = reports(run, 100).find(|report| report.leaders > 1).unwrap();
    assert_eq!((report.verdict, report.leader), (Verdict::Violated, None));
    assert!(report.violations.concat().starts_with("several leaders"));
    assert!(report.bounds.iter().all(|bound| bound.held));
}

#[test]
fn what_cannot_work_is_refused_with_the_reason() {
    for nodes in [1, 3] {
        assert!(refusal(&on_ring(CoinFlip, nodes)).contains("needs exactly 2 nodes"));
    }
    let monte_carlo = MonteCarlo::default();
    for epsilon in [0.0, 1.0, -0.1, 7.0, f64::NAN, f64::INFINITY] {
        assert!(refusal(&on_ring(monte_carlo.epsilon(epsilon), 4)).contains("above 0 and below 1"));
        assert!(named("monte-carlo").set("epsilon", &epsilon.to_string()).is_err());
    }
    assert!(refusal(&on_ring(monte_carlo.epsilon(1e-19), 4)).contains("overflows"));
    assert!(refusal(&on_ring(monte_carlo.size(3), 4)).contains("at least the 4 nodes"));
    let not_a_number = named("itai-rodeh").set("range", "-2").unwrap_err();
    assert_eq!(not_a_number.cause(), "the range cannot be `-2`");
}

#[test]
fn a_replay_names_the_parameters_that_were_set() {
    let line = on_ring(MonteCarlo::default().epsilon(0.25).size(9), 4).command_line();
    assert!(line.contains("epsilon=0.25") && line.contains("size=9"), "{line}");
    assert!(!on_ring(ItaiRodeh::default(), 4).command_line().contains("--set"));
}
