//! How long a lease is, and which token it has.

use std::time::Duration;

use super::{holds, rests_on, start};
use crate::lease::{TOKEN_BLOCK, Timing};
use crate::rule::Rule;
use crate::simulation::agenda::Action;
use crate::simulation::observer::Violation;
use crate::simulation::plan::{LEASE, Plan};
use crate::simulation::world::{SINCE_2020, World};

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

fn granted(world: &World, node: usize) -> Option<Duration> {
    let run = world.run(node);
    run.machine.granted_lease(run.clock.read(world.now()))
}

#[test]
fn a_holder_gets_the_longest_lease_that_a_majority_allows() {
    // The voters' limits, with 0 for one that is down, and what a holder that wants 30 gets.
    for (limits, expected) in
        [([1, 1, 1], 1), ([1, 5, 60], 5), ([1, 30, 30], 30), ([2, 30, 0], 2), ([1, 1, 60], 1)]
    {
        for seed in 0..10 {
            let mut plan = Plan::quiet(seed, "complete:5", 0..3);
            (0..3).for_each(|voter| plan.nodes[voter].longest_lease = limits[voter] * LEASE);
            let timing = Timing { lease: 30 * LEASE, margin: 7 * LEASE };
            (3..5).for_each(|node| plan.nodes[node].timing = timing);
            let mut world = start(plan);
            limits.iter().position(|&limit| limit == 0).into_iter().for_each(|it| world.stop(it));
            world.run_for(LEASE).unwrap();
            let leader = world.lead(3).unwrap();
            world.take_key(4).unwrap();
            world.run_for(60 * LEASE).unwrap();
            assert_eq!(world.require_term(leader), Ok(()), "{limits:?}, seed {seed}");
            let lengths = [3, 4].map(|node| granted(&world, node));
            assert_eq!(lengths, [Some(expected * LEASE); 2], "{limits:?}, seed {seed}");
        }
    }
}

#[test]
fn a_leader_keeps_its_term_when_its_majority_comes_to_need_a_voter_with_a_lower_limit() {
    holds(20, |seed| {
        let mut plan = Plan { drifts: true, ..Plan::quiet(seed, "complete:3", 0..3) };
        let lease = LEASE * [13, 20, 100, 300][seed as usize % 4] / 10;
        (0..2).for_each(|node| plan.nodes[node].timing = Timing { lease, margin: lease / 20 });
        let mut world = start(plan);
        let leader = world.lead(0)?;
        world.run_for(LEASE)?;
        assert_eq!(granted(&world, 0), Some(lease));
        world.stop(1);
        world.run_for(2 * lease)?;
        assert_eq!(granted(&world, 0), Some(LEASE));
        world.require_term(leader)
    });
}

#[test]
fn a_holder_asks_for_its_whole_lease_again_in_its_next_term() {
    holds(5, |seed| {
        let mut plan = Plan::quiet(seed, "complete:2", [0]);
        plan.nodes[1].timing = Timing { lease: 4 * LEASE, margin: LEASE / 5 };
        let mut world = start(plan);
        let first = world.lead(1)?;
        assert_eq!(granted(&world, 1), Some(LEASE));
        world.plan.nodes[0].longest_lease = 4 * LEASE;
        world.restart(0);
        world.act(1, Action::Resign(first.token));
        world.run_for(5 * LEASE)?;
        assert_eq!(granted(&world, 1), Some(4 * LEASE));
        Ok(())
    });
}

/// The voters are backed up, serve a few terms and keys, and are restored.
fn restored(seed: u64, wrong_date: Option<Duration>) -> Result<(), Violation> {
    let mut world =
        World::dormant(Plan { is_founding: true, ..Plan::quiet(seed, "complete:3", 0..3) }, false);
    world.is_calm = true;
    let odd = seed as usize % 3;
    world.hosts[odd].wrong_date = wrong_date;
    (0..3).for_each(|node| world.start(node));
    world.require_full_health()?;
    let backup = Vec::from_iter(world.hosts.iter().map(|host| host.disk.clone()));
    for round in 0..4 {
        (0..3).for_each(|node| world.stop(node));
        world.run_for(LEASE)?;
        for (node, disk) in backup.iter().enumerate() {
            if round == 3 {
                world.hosts[node].disk.clone_from(disk);
            }
            world.start(node);
        }
        // The node with the wrong date leads too, and in some runs is the arbiter.
        let token = world.lead(round % 3)?.token;
        let seconds = (SINCE_2020 + (world.now() - Default::default())).as_secs();
        assert!(seconds.abs_diff(token / TOKEN_BLOCK) <= 1, "seed {seed}");
        world.take_key(1)?;
    }
    Ok(())
}

#[test]
fn tokens_rise_after_a_restore_and_one_wrong_date_does_not_move_them() {
    holds(12, |seed| restored(seed, None));
    holds(12, |seed| restored(seed, Some(SINCE_2020 + YEAR)));
    holds(12, |seed| restored(seed, Some(SINCE_2020 - YEAR)));
}

#[test]
fn tokens_rise_after_a_restore_only_because_they_follow_the_clock() {
    let broken = rests_on(Rule::ClockFloor, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:3", 0..3));
        let backup = world.hosts[0].disk.clone();
        world.lead(0)?;
        (0..3).for_each(|node| world.stop(node));
        world.run_for(LEASE)?;
        for node in 0..3 {
            world.hosts[node].disk = backup.clone();
            world.start(node);
        }
        world.lead(1).map(drop)
    });
    assert!(matches!(broken, Violation::TokenFell { .. }), "{broken:?}");
}
