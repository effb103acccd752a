//! Exact message counts, against known figures and against sequential computations.

use std::sync::mpsc;

use hustings::report::{Detail, Happening};
use hustings::{Elect, Ids, Links};
use tests::{expect_ok, varied_run, verified};

use super::{named, on_ring, with_ids};

#[test]
fn small_rings_elect_the_known_leader_at_the_known_cost() {
    let rings: [&[u64]; 3] = [&[7], &[3, 9], &[6, 5, 4, 3, 2, 1]];
    let cases = [
        ("lelann", [(7, 2), (9, 6), (6, 42)]),
        ("chang-roberts", [(7, 2), (9, 5), (6, 27)]),
        ("franklin", [(7, 3), (9, 10), (6, 30)]),
        ("peterson", [(7, 2), (9, 8), (6, 24)]),
        ("peterson-alternating", [(7, 2), (9, 6), (6, 18)]),
        ("peterson-fibonacci", [(7, 2), (9, 6), (6, 18)]),
        ("time-slice", [(7, 1), (3, 2), (1, 6)]),
    ];
    for (name, results) in cases {
        for (ids, (leader, total)) in rings.into_iter().zip(results) {
            let report = verified(&with_ids(named(name), ids));
            assert_eq!((report.leader, report.messages.total), (Some(leader), total), "{name}");
        }
    }
}

#[test]
fn each_layout_costs_the_known_total() {
    use Ids::{Ascending as Up, BitReversal as Bits, Descending as Down, Fibonacci as Fib};
    let layouts = [Up, Up, Up, Down, Bits, Fib, Up, Down, Bits, Fib];
    let sizes = [1, 2, 8, 8, 8, 13, 64, 64, 64, 89];
    let table = [
        ("lelann", [2, 6, 72, 72, 72, 182, 4160, 4160, 4160, 8010]),
        ("chang-roberts", [2, 5, 23, 44, 28, 51, 191, 2144, 320, 478]),
        ("hirschberg-sinclair", [3, 12, 72, 72, 96, 202, 632, 632, 1344, 2341]),
        ("franklin", [3, 10, 40, 40, 72, 117, 320, 320, 960, 1157]),
        ("peterson", [2, 8, 32, 32, 64, 104, 256, 256, 896, 1068]),
        ("peterson-alternating", [2, 6, 32, 24, 40, 91, 256, 192, 512, 979]),
        ("peterson-fibonacci", [2, 6, 32, 24, 40, 91, 256, 192, 512, 979]),
        ("time-slice", [1, 2, 8, 8, 8, 13, 64, 64, 64, 89]),
        ("variable-speeds", [2, 4, 16, 18, 19, 30, 128, 133, 169, 191]),
    ];
    for (name, totals) in table {
        for ((ids, nodes), total) in layouts.iter().zip(sizes).zip(totals) {
            let run = on_ring(named(name), nodes).ids(ids.clone());
            assert_eq!(verified(&run).messages.total, total, "{}", run.command_line());
        }
    }
}

#[test]
fn the_worst_layouts_reach_the_bounds_at_every_size() {
    let worst = [
        ("chang-roberts", Ids::Descending),
        ("franklin", Ids::BitReversal),
        ("peterson", Ids::BitReversal),
        ("peterson-alternating", Ids::Fibonacci),
        ("peterson-fibonacci", Ids::Fibonacci),
    ];
    for (name, ids) in worst {
        for nodes in 1..=150 {
            let run = on_ring(named(name), nodes).ids(ids.clone()).links(Links::Reorder);
            let messages = verified(&run).messages;
            assert_eq!(Some(messages.total.into()), messages.bound, "{}", run.command_line());
        }
    }
}

/// The rank of each candidate, and nothing for each relay, in ring order.
type Field = [Option<u64>];

/// Holds `name` to the count that `election` computes, and n to announce, on rings that vary in
/// size, ids, initiators, start times, ports, delays and kind of link.
fn costs_exactly(name: &str, election: fn(&Field) -> usize) {
    for seed in 0..600 {
        let lowest = seed % 4 == 0;
        let elect = if lowest { Elect::Lowest } else { Elect::Highest };
        let run = varied_run(&named(name), 48, seed).elect(elect);
        let (starts, started) = mpsc::channel();
        let trial = run.prepare().unwrap().observe(Detail::Outcomes, move |event| {
            if event.what == Happening::Start {
                starts.send(event.node).unwrap();
            }
        });
        let report = expect_ok(&run, trial.inline());

        let mut field = vec![None; report.nodes];
        for node in started.try_iter() {
            let id = report.messages.by_node[node].node;
            field[node] = Some(if lowest { !id } else { id });
        }
        let expected = election(&field) + report.nodes;
        assert_eq!(report.messages.total, expected as u64, "{}", run.command_line());
    }
}

/// For each candidate in ring order, the hops forward to a higher one, or n for the highest.
fn hops_to_higher(field: &Field) -> Vec<usize> {
    let n = field.len();
    let hops = |at: usize| (1..n).find(|hops| field[(at + hops) % n] > field[at]).unwrap_or(n);
    (0..n).filter(|&at| field[at].is_some()).map(hops).collect()
}

/// How many passes leave one candidate, and one more for its lone tour. `keep` is given the number
/// of the pass, and a candidate between its two neighbours.
fn passes(field: &Field, keep: fn(usize, [u64; 3]) -> bool) -> usize {
    let mut left: Vec<u64> = field.iter().flatten().copied().collect();
    let mut pass = 1;
    while let k @ 2.. = left.len() {
        let around = |at: usize| [left[(at + k - 1) % k], left[at], left[(at + 1) % k]];
        left = (0..k).filter(|&at| keep(pass, around(at))).map(|at| left[at]).collect();
        pass += 1;
    }
    pass
}

fn local_maximum(_: usize, [behind, own, ahead]: [u64; 3]) -> bool {
    own > behind && own > ahead
}

#[test]
fn lelann_sends_each_token_all_the_way() {
    costs_exactly("lelann", |field| field.len() * field.iter().flatten().count());
}

/// To compare with the highest id seen, and not one's own, would fail this on reordering links.
#[test]
fn chang_roberts_sends_each_token_to_the_next_higher_candidate() {
    costs_exactly("chang-roberts", |field| hops_to_higher(field).iter().sum());
}

#[test]
fn hirschberg_sinclair_probes_until_it_meets_a_higher_candidate() {
    costs_exactly("hirschberg-sinclair", |field| {
        let mirror: Vec<_> = field.iter().rev().copied().collect();
        let behind = hops_to_higher(&mirror).into_iter().rev();
        let candidate = |(ahead, behind): (usize, usize)| {
            let last_phase = ahead.min(behind).next_power_of_two().ilog2();
            let side = |hops, reach| if hops > reach { 2 * reach } else { hops };
            (0..=last_phase).map(|p| side(ahead, 1 << p) + side(behind, 1 << p)).sum::<usize>()
        };
        hops_to_higher(field).into_iter().zip(behind).map(candidate).sum()
    });
}

#[test]
fn franklin_sends_2n_a_phase() {
    costs_exactly("franklin", |field| 2 * field.len() * passes(field, local_maximum));
}

#[test]
fn peterson_sends_n_fewer_than_franklin() {
    costs_exactly("peterson", |field| field.len() * (2 * passes(field, local_maximum) - 1));
}

#[test]
fn both_fibonacci_algorithms_send_n_a_step() {
    for name in ["peterson-alternating", "peterson-fibonacci"] {
        costs_exactly(name, |field| {
            let by_turns = |pass, [behind, own, ahead]: [u64; 3]| {
                own > if pass % 2 == 1 { behind } else { ahead }
            };
            field.len() * passes(field, by_turns)
        });
    }
}
