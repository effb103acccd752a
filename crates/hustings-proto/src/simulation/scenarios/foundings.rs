//! Foundings and recoveries.

use super::{holds, names, rests_on, start};
use crate::io::{Change, ChangeError};
use crate::lease::Timing;
use crate::message::{Body, MembershipMessage};
use crate::rule::Rule;
use crate::simulation::agenda::Action;
use crate::simulation::observer::Violation;
use crate::simulation::plan::{Fault, LEASE, Plan, name};
use crate::simulation::world::World;

fn founding(seed: u64, topology: &str) -> Plan {
    Plan { is_founding: true, ..Plan::quiet(seed, topology, 0..3) }
}

fn recover(voters: impl IntoIterator<Item = usize>) -> Change {
    Change::Recover { voters: names(voters), token_floor: 0 }
}

fn advice(world: &World, node: usize) -> String {
    world.run(node).status.obstacles[0].describe(world.now()).unwrap()
}

#[test]
fn two_voters_that_lose_their_disks_wait_for_a_third_that_stalls() {
    rests_on(Rule::EveryFounder, |seed| {
        let mut world = start(founding(seed, "complete:3"));
        world.lead(2)?;
        world.inflict(Fault::Pause, 2);
        (0..2).for_each(|node| world.wipe(node, false));
        world.run_for(5 * LEASE)?;
        let has_waited = world.run(0).status.cluster.is_none();
        has_waited.then_some(()).ok_or(Violation::Stalled { awaiting: "the third founder" })
    });
}

#[test]
fn a_majority_of_the_founders_founds_without_the_rest_only_when_told_to() {
    holds(10, |seed| {
        let mut world = World::dormant(founding(seed, "complete:3"), false);
        world.start(0);
        world.run_for(LEASE)?;
        assert!(advice(&world, 0).ends_with("missing: n1, n2"));
        let too_few = ChangeError::TooFewFounders(vec![name(1), name(2)]);
        assert_eq!(world.change(0, recover([0]))?, Err(too_few));

        world.start(1);
        let started = world.now();
        world.run_for(LEASE / 4)?;
        assert!(advice(&world, 0).contains("--recover n0,n1`"));
        assert_eq!(world.change(0, recover(0..2))?, Ok(()));
        assert!(world.now() - started > LEASE, "each founder waits out a lease");
        world.lead(1)?;
        world.start(2);
        world.run_for(LEASE)?;
        assert_eq!(world.change(2, Change::Add(names([2])))?, Ok(()));
        Ok(())
    });
}

#[test]
fn two_machines_under_the_name_of_a_founder_make_one_cluster() {
    holds(300, |seed| {
        let mut world = start(founding(seed, "complete:3"));
        world.start_namesake(2);
        (0..4).for_each(|node| world.act(node, Action::Campaign));
        world.run_for(5 * LEASE)?;
        let cluster = world.run(0).status.cluster;
        assert!(cluster.is_some() && world.run(1).status.cluster == cluster, "seed {seed}");
        Ok(())
    });
}

#[test]
fn a_founding_is_not_handed_on_until_none_of_its_disks_is_left() {
    holds(10, |seed| {
        let mut world = start(founding(seed, "complete:3"));
        world.holds_back =
            |_, _, body| matches!(body, Body::Membership(MembershipMessage::Accepted { .. }));
        for node in 0..3 {
            world.run_for(4 * LEASE)?;
            world.wipe(node, false);
        }
        world.holds_back = |_, _, _| false;
        world.lead(0).map(drop)
    });
}

#[test]
fn many_founders_on_slow_links_do_not_outbid_each_other_for_long() {
    holds(10, |seed| {
        let plan = Plan::quiet(seed, "ring:15", 0..15);
        let latency = (LEASE / 240, LEASE / 120);
        let mut world = start(Plan { is_founding: true, latency, ..plan });
        world.wait("a founding", 3 * LEASE, |world| world.run(0).status.cluster.is_some())
    });
}

#[test]
fn founders_are_not_held_up_by_word_of_an_unfinished_change_back_to_them() {
    holds(10, |seed| {
        let mut plan = founding(seed, "complete:4");
        plan.nodes[3].has_disk = false;
        let mut world = start(plan);
        world.lead(1)?;
        assert_eq!(world.change(1, Change::Remove(names([0])))?, Ok(()));
        world.order(1, Change::Add(names([0])));
        world.wait("a joint set", LEASE, |world| world.run(3).status.next_voters.is_some())?;
        world.inflict(Fault::WipeAll, 0);
        world.lead(0).map(drop)
    });
}

#[test]
fn a_stranger_stops_saying_so_once_the_cluster_that_refused_it_is_gone() {
    holds(10, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:3", 0..3));
        world.lead(0)?;
        world.network.edges.iter_mut().for_each(|edge| edge.dialler = Some(1));
        world.wipe(2, false);
        world.run_for(2 * LEASE)?;
        assert!(advice(&world, 2).contains("another data directory"), "{}", advice(&world, 2));
        (0..2).for_each(|node| world.stop(node));
        world.run_for(5 * LEASE)?;
        assert!(advice(&world, 2).ends_with("missing: n0, n1"), "{}", advice(&world, 2));
        Ok(())
    });
}

#[test]
fn word_of_a_cluster_that_has_lost_every_disk_does_not_keep_its_founders_apart() {
    holds(10, |seed| {
        let mut plan = founding(seed, "complete:4");
        plan.nodes[3].has_disk = false;
        let mut world = start(plan);
        world.lead(1)?;
        // Nobody dials n0, and so nobody vouches for it. The node that remembers dials n2.
        world.network.edges.iter_mut().for_each(|edge| edge.dialler = Some(0));
        let edge = world.edge(2, 3);
        world.network.edges[edge].dialler = Some(1);
        (0..3).for_each(|node| world.stop(node));
        for node in [2, 1, 0] {
            world.hosts[node].disk = None;
            world.start(node);
            world.run_for(LEASE / 10)?;
        }
        world.lead(0).map(drop)
    });
}

#[test]
fn a_wrong_port_does_not_merge_two_clusters_of_one_name() {
    rests_on(Rule::ClusterMatch, |seed| {
        // The nodes 3 to 5 are another cluster with the same names, and 5 has a link to 0.
        let mut plan = founding(seed, "complete:6");
        plan.links.retain(|&(a, b)| a / 3 == b / 3 || (a, b) == (0, 5));
        (3..6).for_each(|node| plan.nodes[node].me.name = name(node - 3));
        let mut world = World::dormant(plan, false);
        world.has_two_clusters = true;
        let stray = world.edge(0, 5);
        world.network.edges[stray].dialler = Some(1);
        world.network.edges[stray].cut = [true; 2];
        (0..3).for_each(|node| world.start(node));
        let leader = world.lead(1)?;
        (3..6).for_each(|node| world.start(node));
        world.run_for(3 * LEASE)?;
        // The link gets through once the place of its namesake is vacant.
        world.stop(2);
        world.heal(&[0, 5])?;
        world.run_for(10 * LEASE)?;
        let [ours, theirs] = [0, 3].map(|node| world.run(node).status.cluster);
        let are_apart = ours != theirs && theirs.is_some() && world.run(5).status.cluster == theirs;
        are_apart.then_some(()).ok_or(Violation::Stalled { awaiting: "two clusters" })?;
        world.require_term(leader)
    });
}

#[test]
fn a_voter_that_outlives_its_founders_joins_their_next_cluster_once_it_is_emptied() {
    holds(5, |seed| {
        let mut world = start(founding(seed, "complete:4"));
        world.lead(3)?;
        assert_eq!(world.change(0, Change::Set(names([0, 1, 3])))?, Ok(()));
        world.partition(|node| node == 3);
        (0..3).for_each(|node| world.wipe(node, false));
        world.lead(0)?;
        world.require_full_health().map(drop)
    });
}

/// A leader without a disk, which has asked for a long lease, is cut off just as every voter loses
/// its own.
fn all_disks_are_lost(seed: u64) -> Result<(), Violation> {
    let mut plan = founding(seed, "complete:4");
    plan.nodes[3].timing = Timing { lease: 30 * LEASE, margin: LEASE };
    plan.nodes[3].has_disk = false;
    let mut world = start(plan);
    world.lead(3)?;
    world.partition(|node| node == 3);
    world.inflict(Fault::WipeAll, 0);
    world.lead(0).map(drop)
}

#[test]
fn a_cluster_that_loses_every_disk_waits_out_the_old_lease_and_starts_above_the_old_tokens() {
    assert!(matches!(
        rests_on(Rule::FoundingWait, all_disks_are_lost),
        Violation::LeasesOverlap { .. }
    ));
    assert!(matches!(
        rests_on(Rule::LongestLease, all_disks_are_lost),
        Violation::LeasesOverlap { .. }
    ));
    assert!(matches!(rests_on(Rule::ClockFloor, all_disks_are_lost), Violation::TokenFell { .. }));
}

#[test]
fn of_two_recoveries_at_once_the_later_is_refused() {
    holds(5, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:5", 0..3));
        (0..3).for_each(|voter| world.stop(voter));
        world.order(3, Change::Recover { voters: names([3]), token_floor: 0 });
        world.run_for(LEASE * 3 / 4)?;
        let later = world.change(4, Change::Recover { voters: names([4]), token_floor: 0 })?;
        assert_eq!(later, Err(ChangeError::Conflict(vec![name(3)])));
        world.lead(4).map(drop)
    });
}

/// The node 2 is cut off from the leader and told to recover. While it waits, it is linked again for
/// the `span`, and hears all but what is held back.
fn recovers_beside_a_majority(
    seed: u64,
    holds_back: fn(&str, usize, &Body) -> bool,
    (from, span): (u32, u32),
) -> Result<(), Violation> {
    let mut plan = Plan::quiet(seed, "complete:3", 0..3);
    let timing = Timing { lease: 10 * LEASE, margin: LEASE / 2 };
    plan.nodes.iter_mut().for_each(|settings| settings.timing = timing);
    let mut world = start(plan);
    world.lead(0)?;
    world.partition(|node| node == 2);
    world.order(2, recover([2]));
    world.run_for(from * LEASE / 10)?;
    world.holds_back = holds_back;
    world.heal_all()?;
    world.run_for(span * LEASE / 10)?;
    world.partition(|node| node == 2);
    world.act(2, Action::Campaign);
    world.run_for(3 * timing.lease)
}

#[test]
fn a_recovery_gives_up_if_it_hears_a_majority_for_a_moment() {
    let story = |seed| recovers_beside_a_majority(seed, |_, _, _| false, (30, 1));
    assert!(matches!(rests_on(Rule::HearMajority, story), Violation::LeasesOverlap { .. }));
}

#[test]
fn a_recovery_gives_up_if_it_hears_only_a_leader_that_lives() {
    let story = |seed| {
        recovers_beside_a_majority(seed, |_, _, body| matches!(body, Body::Membership(_)), (90, 40))
    };
    assert!(matches!(rests_on(Rule::HearLeader, story), Violation::LeasesOverlap { .. }));
}

#[test]
fn a_leader_that_has_just_lost_its_majority_does_not_stop_a_recovery() {
    holds(10, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:3", 0..3));
        world.lead(2)?;
        (0..2).for_each(|node| world.stop(node));
        assert_eq!(world.change(2, recover([2]))?, Ok(()));
        world.lead(2).map(drop)
    });
}
