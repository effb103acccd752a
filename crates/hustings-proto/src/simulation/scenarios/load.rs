//! The leadership under load, churn and nonsense.

use std::time::Duration;

use super::{holds, names, start};
use crate::lease::Timing;
use crate::locks::Table;
use crate::message::Purpose;
use crate::simulation::agenda::{Action, Event};
use crate::simulation::observer::Violation;
use crate::simulation::plan::{Aim, Fault, LEASE, Plan};
use crate::simulation::world::World;

#[test]
fn candidates_whose_links_come_up_one_by_one_do_not_wait_for_a_long_lease() {
    holds(2000, |seed| {
        let mut plan =
            Plan::quiet(seed, ["complete:3", "complete:4", "ring:5"][seed as usize % 3], 0..3);
        let timing = Timing { lease: 600 * LEASE, margin: LEASE };
        plan.nodes.iter_mut().for_each(|settings| settings.timing = timing);
        let mut world = start(plan);
        // A refusal then waits for the disk, and is overtaken by the release that makes it void.
        world.hosts.iter_mut().for_each(|host| host.slow_disk = LEASE / 100 * (seed % 5) as u32);
        for edge in 0..world.network.edges.len() {
            world.network.close(edge, &mut world.agenda);
            let (node, pause) =
                (world.network.edges[edge].ends[0], world.plan.dice.up_to(LEASE / 10));
            world.agenda.after(pause, world.run_id(node), Event::Redial(edge));
        }
        (0..3).for_each(|node| world.act(node, Action::Campaign));
        world.wait("a leader", 5 * LEASE, |world| world.observer.leader(world.now()).is_some())
    });
}

#[test]
fn nodes_without_a_vote_cannot_keep_a_successor_out_by_restarting() {
    holds(20, |seed| {
        let mut plan = Plan::quiet(seed, "complete:5", 0..3);
        let timing = Timing { lease: 4 * LEASE, margin: LEASE / 5 };
        plan.nodes.iter_mut().for_each(|settings| settings.timing = timing);
        // A round trip takes 120 ms or 240 ms.
        let delay = Duration::from_millis(60 << (seed % 2));
        plan.latency = (delay, delay);
        let mut world = start(plan);
        let old = world.lead(0)?;
        (1..3).for_each(|voter| world.act(voter, Action::Campaign));
        // From now on each run campaigns, and those without a vote have the greatest names.
        world.plan.pace = Some(LEASE);
        world.plan.keys = 0;
        for node in [3, 4] {
            world.inflict(Fault::CrashLoop, node);
            let pause = world.plan.dice.up_to(LEASE / 3);
            world.run_for(pause)?;
        }
        world.run_for(2 * timing.lease)?;
        world.require_term(old)?;
        world.partition(|node| node == 0);
        world.wait("a successor", 2 * timing.lease, |world| {
            world.observer.leader(world.now()).is_some_and(|new| new.token > old.token)
        })
    });
}

#[test]
fn a_user_who_broadcasts_flat_out_is_slowed_and_costs_no_term() {
    holds(3, |seed| {
        let mut plan = Plan::quiet(seed, "path:3", 0..3);
        plan.latency.1 = LEASE / 1000;
        let mut world = start(plan);
        let leader = world.lead(0)?;
        world.run_for(LEASE)?;
        let elections = world.traffic[Purpose::Election as usize];
        world.soon(0, Event::Flood(world.now() + 10 * LEASE));
        world.run_for(11 * LEASE)?;
        assert_eq!(world.traffic[Purpose::Election as usize], elections);
        // Ten seconds at 60 Mbit/s are 75 MB, and none that was sent is lost.
        assert!((60_000_000..77_000_000).contains(&world.run(0).user.flooded));
        assert_eq!(world.run(2).user.flooded, world.run(0).user.flooded);
        world.require_term(leader)
    });
}

#[test]
fn one_lock_on_six_thousand_resources_is_served() {
    holds(1, |seed| {
        let mut plan = Plan::quiet(seed, "complete:3", 0..3);
        let table = Table::new(
            (0..6000).map(|number| (format!("r{number}").into(), names(0..3))).collect(),
        );
        plan.nodes.iter_mut().for_each(|settings| settings.resources = table.clone());
        let mut world = start(plan);
        let leader = world.lead(0)?;
        (0..3).for_each(|node| world.act(node, Action::LockAll));
        world.run_for(LEASE / 100)?;
        world.await_calls()?;
        world.require_term(leader)
    });
}

#[test]
fn a_failover_among_120_campaigners_takes_at_most_ten_messages_a_link() {
    holds(2, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:120", 0..120));
        world
            .require_cheap_failover()
            .map(|messages| println!("{messages} messages on 7,140 links"))
    });
}

#[test]
fn a_message_that_makes_no_sense_causes_no_panic_and_no_spin() {
    for seed in 0..200 {
        let mut world = World::new(
            Plan::new(seed, Aim::of(seed)),
            std::env::var("SEEDS") == Ok(seed.to_string()),
        );
        (world.network.garbles, world.plan.has_old_arbiter) = (200, true);
        let outcome = (0..8).try_for_each(|_| world.suffer_a_fault());
        assert_ne!(outcome, Err(Violation::Livelock), "with the seed {seed}");
    }
}
