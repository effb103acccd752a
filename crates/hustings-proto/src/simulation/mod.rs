//! The node machine under seeded faults, with no tokio and no real time.
//!
//! A seed picks the [`plan`]: topology, voters, leases, workload and mix of faults. The [`world`]
//! runs it, and the [`observer`] checks each promise of safety at every step. After the faults:
//!
//! 1. A connected majority is healed, while the rest stay as they are. It must get a leader.
//! 2. All is healed. The nodes must agree on a leader, and serve every call.
//! 3. A follower is lost and regained. Leader and token must stay.
//!
//! `SEEDS=first..end` chooses the runs, and a single seed prints its steps.

mod faults;
mod observer;
mod plan;
mod users;
mod wires;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;
use std::thread;

use observer::{Sights, Violation};
use plan::Plan;
use world::World;

use crate::lease::flaw::Rule;

/// Progress that takes more than so many of the longest lease is a stall.
const PATIENCE: u32 = 20;

fn simulate(seed: u64, verbose: bool) -> Result<Sights, Violation> {
    let plan = Plan::new(seed);
    let (lease, faults) = (plan.longest_lease(), plan.faults);
    let mut world = World::new(plan, verbose);
    for _ in 0..faults {
        world.suffer_a_fault()?;
    }

    let core = world.heal_a_majority()?;
    world.await_steady_leader(&core, PATIENCE * lease)?;

    let everyone = Vec::from_iter(0..world.hosts.len());
    world.heal(&everyone)?;
    world.drain()?;
    world.await_calls(PATIENCE * lease)?;
    let leader = world.await_steady_leader(&everyone, PATIENCE * lease)?;
    world.reach_every_node(PATIENCE * lease)?;

    world.lose_and_regain_a_follower(leader)?;
    Ok(world.observer.sights)
}

fn chosen_seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return 0..300 };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is `seed` or `first..end`");
    match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    }
}

/// Returns what the runs came across, and how many failed.
fn simulate_each(seeds: impl Iterator<Item = u64>, verbose: bool) -> (Sights, usize) {
    let (mut sights, mut failures) = (Sights::default(), 0);
    for seed in seeds {
        match catch_unwind(|| simulate(seed, verbose)).unwrap_or(Err(Violation::Panic)) {
            Ok(seen) => sights.add(&seen),
            Err(violation) => {
                println!("{violation:?}; replay with `just simulate {seed}`");
                failures += 1;
            }
        }
    }
    (sights, failures)
}

#[test]
fn every_promise_holds_under_seeded_faults() {
    let (seeds, cores) = (chosen_seeds(), thread::available_parallelism().map_or(1, usize::from));
    let runs = seeds.end - seeds.start;
    let (mut sights, mut failures) = (Sights::default(), 0);
    thread::scope(|scope| {
        let shares = (0..cores).map(|core| seeds.clone().skip(core).step_by(cores));
        let workers = shares.map(|share| scope.spawn(move || simulate_each(share, runs == 1)));
        for worker in Vec::from_iter(workers) {
            let (seen, failed) = worker.join().unwrap();
            sights.add(&seen);
            failures += failed;
        }
    });
    println!("{runs} seeds, {failures} failed: {sights}");
    assert_eq!(failures, 0);
    if runs >= 300 {
        assert_eq!(sights.unseen(), [], "the runs are too tame to prove much");
    }
}

#[test]
fn a_seed_fixes_its_run() {
    for seed in 0..5 {
        assert_eq!(simulate(seed, false), simulate(seed, false));
    }
}

/// The other rules matter too rarely for this, and have their stories in the lease's own tests.
#[test]
fn the_observer_catches_a_lease_that_lacks_a_rule() {
    for rule in [Rule::RestartWait, Rule::HolderMatch, Rule::RenewalDeadline, Rule::RejoinWait] {
        let caught = rule.without(|| (0..5000).find_map(|seed| simulate(seed, false).err()));
        assert!(
            matches!(
                caught,
                Some(Violation::LeasesOverlap { .. } | Violation::LeaseRevived { .. })
            ),
            "without {rule:?}: {caught:?}"
        );
    }
}
