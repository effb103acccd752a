//! Random faults among nodes whose job forks. The seed fixes the faults, and the machine their timing.
//!
//! No worker looks at a lease, so any write after one with a higher token is an overlap.
#![cfg(target_os = "linux")]

use std::thread::sleep;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use testbed::{Signal, Site};

use crate::{TRIANGLE, start_with};

const LEASE_MS: u64 = 600;
/// Keeps starting writers that ignore SIGTERM, each a daemon or in a process group of its own.
const FORKER: &str = r#"export RUN=$PPID
    work='trap "" TERM; for i in 1 2 3 4 5 6 7 8 9 10; do
        echo "write $HUSTINGS_NODE $RUN $HUSTINGS_TOKEN" >>witness; sleep 0.1; done'
    while :; do timeout 9 sh -c "$work" & sleep 0.1; setsid -f sh -c "$work"; sleep 0.1; done"#;

fn start(site: &mut Site, node: char) {
    start_with(site, node, &format!("--lease {LEASE_MS}ms --margin 150ms --grace 200ms"), FORKER);
}

fn recover(site: &mut Site) {
    site.heal();
    for node in "abc".chars() {
        if site.is_running(node) { site.signal(node, Signal::CONT) } else { start(site, node) }
    }
    site.witness().more_writes(3);
}

fn strike(site: &mut Site, random: &mut Pcg64) {
    let anyone = *['a', 'b', 'c'].choose(random).unwrap();
    let leader = site.witness().verdict().leader.unwrap().0;
    let victim = if random.random_ratio(1, 4) { anyone } else { leader };
    match random.random_range(0..10) {
        _ if !site.is_running(victim) => start(site, victim),
        0..=2 => _ = site.stop(victim, Signal::KILL),
        3 => {
            site.signal(victim, Signal::CONT);
            assert!(site.stop(victim, Signal::TERM).success());
        }
        4..=6 => site.signal(victim, Signal::STOP),
        7 => site.cut(|from, to| from == victim || to == victim),
        8 => site.cut(|_, to| to == victim),
        _ => site.sever(victim),
    }
}

#[test]
fn chaos_never_lets_two_runs_of_a_forking_job_overlap() {
    let given = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (rounds, seed) = (given("ROUNDS", 4), given("SEED", 1));
    println!("forking job: replay with `just chaos {rounds} {seed}`");
    let (mut site, mut random) = (Site::new(TRIANGLE), Pcg64::seed_from_u64(seed));
    recover(&mut site);
    for _ in 0..rounds {
        for _ in 0..random.random_range(1..=2) {
            strike(&mut site, &mut random);
            sleep(Duration::from_millis(random.random_range(0..2 * LEASE_MS)));
        }
        recover(&mut site);
    }
    let verdict = site.witness().more_writes(1);
    let (terms, writes, overlaps) = (verdict.terms, verdict.accepted, verdict.refused);
    println!("forking job: {rounds} rounds, {terms} terms, {writes} writes, {overlaps} overlaps");
    assert_eq!(overlaps, 0);
}
