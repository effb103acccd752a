//! Leases and locks among real processes that use the library.
#![cfg(unix)]

mod tutorial;

use testbed::Signal;
use testbed::chaos::{Shape, Workers};

const WORKER: &str = env!("CARGO_BIN_EXE_worker");
const TRIO: Shape =
    Shape { nodes: "abc", links: "ab ac bc", resources: "abc ab bc", lease_ms: 300 };
const RING: Shape =
    Shape { nodes: "abcde", links: "ab bc cd de ea", resources: "ab bc cd de ea", ..TRIO };

fn chaos(shape: Shape) {
    let given = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (rounds, seed) = (given("ROUNDS", 4), given("SEED", 1));
    println!("{}: replay with `just chaos {rounds} {seed}`", shape.links);
    let mut workers = Workers::start(WORKER, shape, seed);
    let verdict = (0..rounds).map(|_| workers.round()).last().unwrap();
    println!(
        "{}: {rounds} rounds, {} terms, {} writes, {} locks, {} violations; \
         the store refused {} writes, of which {} were late, {} of them after a pause",
        shape.links,
        verdict.terms,
        verdict.accepted,
        verdict.locks.values().sum::<usize>(),
        verdict.violations.len(),
        verdict.refused,
        verdict.late,
        verdict.late_after_pause,
    );
    assert_eq!((verdict.violations, verdict.refused), (vec![], verdict.late));
}

#[test]
fn chaos_breaks_no_promise_among_three_that_are_fully_linked() {
    chaos(TRIO);
}

#[test]
fn chaos_breaks_no_promise_among_five_in_a_ring() {
    chaos(RING);
}

/// Had the guard still been valid on waking, the next write would be a violation, not a late one.
#[test]
fn a_holder_paused_past_its_lease_wakes_invalid_and_the_store_refuses_its_write() {
    let mut workers = Workers::start(WORKER, TRIO, 1);
    let site = &mut workers.site;
    // Now and then a pause falls just after a write, and makes none late.
    testbed::until("a pause has made a write late", || {
        let (leader, token) = site.witness().more_writes(2).leader.unwrap();
        site.signal(leader, Signal::STOP);
        site.witness().until("another leads", |now| now.leader.unwrap().0 != leader);
        site.signal(leader, Signal::CONT);
        let verdict = site.witness().more_writes(10);
        assert!(verdict.leader.unwrap().1 > token);
        verdict.late_after_pause > 0
    });
}

#[test]
fn a_sharer_that_stops_cleanly_blocks_nobody_and_returns_owning_nothing() {
    // A node that stops waits one lease for its neighbours to store that.
    let shape = Shape { nodes: "ab", links: "ab", resources: "ab", lease_ms: 20_000 };
    let mut workers = Workers::start(WORKER, shape, 1);
    assert!(workers.site.stop('a', Signal::TERM).success());
    workers.all_lock("b");
    workers.site.stop('b', Signal::KILL);
    workers.restart('b');
    workers.all_lock("b");
    workers.restart('a');
    (0..10).for_each(|_| workers.all_lock("ab"));
}
