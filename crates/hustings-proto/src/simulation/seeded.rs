//! Runs that a seed picks.

use std::ops::Range;
use std::panic::catch_unwind;
use std::thread;

use super::observer::{Counts, Violation};
use super::plan::{Aim, Plan};
use super::world::World;
use crate::rule::Rule;

/// Each seed has one run on voters, and one on a store.
fn simulate(seed: u64, is_verbose: bool) -> Result<Counts, Violation> {
    let mut counts = on_voters(seed, is_verbose)?;
    counts.add(&on_store(seed, is_verbose)?);
    Ok(counts)
}

fn on_store(seed: u64, is_verbose: bool) -> Result<Counts, Violation> {
    let mut world = World::new(Plan::new(seed, Aim::Store), is_verbose);
    for _ in 0..world.plan.faults {
        world.suffer_a_fault()?;
    }
    world.require_full_health()?;
    world.require_every_service()?;
    Ok(world.observer.counts)
}

fn on_voters(seed: u64, is_verbose: bool) -> Result<Counts, Violation> {
    let mut world = World::new(Plan::new(seed, Aim::of(seed)), is_verbose);
    world.network.encodes = seed.is_multiple_of(17);
    for _ in 0..world.plan.faults {
        world.suffer_a_fault()?;
    }
    world.require_leader_of_a_majority()?;
    let leader = world.require_full_health()?;
    world.require_every_service()?;
    world.require_leader_to_stay(leader)?;

    let (members, voters) = (world.plan.members().len(), world.run(0).status.voters.len());
    if world.plan.topology.starts_with("complete") && members >= 8 && voters >= 3 {
        world.require_cheap_failover()?;
    } else if voters >= 3 && world.plan.dice.one_in(3) {
        world.require_recovery()?;
    }
    Ok(world.observer.counts)
}

fn chosen_seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return 0..500 };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is `seed` or `first..end`");
    match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    }
}

/// Returns what the runs came across, and how many failed.
fn simulate_each(seeds: impl Iterator<Item = u64>, is_verbose: bool) -> (Counts, usize) {
    let (mut counts, mut failures) = (Counts::default(), 0);
    for seed in seeds {
        match catch_unwind(|| simulate(seed, is_verbose)).unwrap_or(Err(Violation::Panic)) {
            Ok(seen) => counts.add(&seen),
            Err(violation) => {
                println!("{violation:?}; replay with `just simulate {seed}`");
                failures += 1;
            }
        }
    }
    (counts, failures)
}

#[test]
fn every_promise_holds_under_seeded_faults() {
    let (seeds, cores) = (chosen_seeds(), thread::available_parallelism().map_or(1, usize::from));
    let runs = seeds.end - seeds.start;
    let (mut counts, mut failures) = (Counts::default(), 0);
    thread::scope(|scope| {
        // In fours, so that each core gets runs of every aim.
        let share = |core| seeds.clone().filter(move |seed| *seed as usize / 4 % cores == core);
        let workers =
            (0..cores).map(share).map(|share| scope.spawn(move || simulate_each(share, runs == 1)));
        for worker in Vec::from_iter(workers) {
            let (seen, failed) = worker.join().unwrap();
            counts.add(&seen);
            failures += failed;
        }
    });
    println!("{runs} seeds, {failures} failed: {counts}");
    assert_eq!(failures, 0);
    if runs >= 500 {
        assert!(counts.has_all(), "the runs are too tame to prove much");
    }
}

#[test]
fn a_seed_fixes_its_run() {
    for seed in 0..8 {
        assert_eq!(simulate(seed, false), simulate(seed, false));
    }
}

#[test]
fn a_store_needs_each_of_its_rules() {
    let first_violation = |rule: Rule| {
        let found = rule
            .without(|| (0..20_000).find_map(|seed| Some((seed, on_store(seed, false).err()?))));
        println!("{rule:?} is missed: {found:?}");
        found.map(|(_, violation)| violation)
    };
    for rule in [Rule::CountFromAsking, Rule::RenewalCoversClaim] {
        let violation = first_violation(rule);
        assert!(matches!(
            violation,
            Some(Violation::KeyHeldTwice { .. } | Violation::LeasesOverlap { .. })
        ));
    }
    assert!(matches!(first_violation(Rule::RemoveClaimsInDoubt), Some(Violation::Stalled { .. })));
}

#[test]
fn a_writer_starves_if_readers_may_pass_it() {
    let starves = |seed| {
        let mut world = World::new(Plan::quiet(seed, "complete:3", 0..3), false);
        world.is_calm = true;
        world.require_a_writers_turn().is_err()
    };
    assert!(!(0..10).any(starves));
    assert!(Rule::ServeInOrder.without(|| (0..10).all(starves)));
}

/// The other rules matter too rarely for this. Each has a scenario, or an exhaustive search.
#[test]
fn the_observer_catches_a_machine_that_lacks_a_rule() {
    use Rule::*;
    let mut missed_by_none = Vec::new();
    for rule in [
        RestartWait,
        HolderMatch,
        RenewalDeadline,
        ChangeWait,
        DiskMatch,
        FoundingWait,
        ClockFloor,
        Rebuild,
        AwaitDeclared,
        TokenBlock,
        LowestLimit,
    ] {
        let is_unsafe = |seed| {
            on_voters(seed, false)
                .is_err_and(|violation| !matches!(violation, Violation::Stalled { .. }))
        };
        let seed = rule.without(|| (0..3000).find(|&seed| is_unsafe(seed)));
        println!("{rule:?} is missed by the seed {seed:?}");
        missed_by_none.extend(seed.is_none().then_some(rule));
    }
    assert_eq!(missed_by_none, []);
}
