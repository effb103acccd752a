//! Foundings, changes of the voters, and lost disks.

use super::{holds, names, rests_on, start};
use crate::io::{Change, ChangeError};
use crate::rule::Rule;
use crate::simulation::agenda::Action;
use crate::simulation::observer::Violation;
use crate::simulation::plan::{Fault, LEASE, Plan, name};
use crate::simulation::world::World;

#[test]
fn all_voters_are_replaced_under_a_leader_that_keeps_its_term() {
    holds(10, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:7", 0..3));
        let leader = world.lead(6)?;
        world.take_key(6)?;
        assert_eq!(world.change(0, Change::Set(names(3..6)))?, Ok(()));
        (0..4).for_each(|node| world.stop(node));
        world.run_for(5 * LEASE)?;
        assert!(world.observer.key_holder(world.now(), 0).is_some());
        world.require_term(leader)
    });
}

#[test]
fn a_change_that_cannot_be_made_is_refused_and_harms_nothing() {
    holds(5, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:5", 0..3));
        let leader = world.lead(0)?;
        let recover = Change::Recover { voters: names([0]), token_floor: 0 };
        world.stop(2);
        for (change, error) in [
            (Change::Remove(names(0..3)), ChangeError::Empty),
            (Change::Remove(names([4])), ChangeError::NotAVoter(vec![name(4)])),
            (Change::Add(names([9])), ChangeError::NoAnswer(vec![name(9)])),
            (Change::Remove(names([1])), ChangeError::NoMajority(vec![name(2)])),
            (recover, ChangeError::MajorityAlive(vec![name(0), name(1)])),
        ] {
            assert_eq!(world.change(3, change)?, Err(error));
        }
        // Of two changes at once, one is made and the other told so.
        world.order(4, Change::Add(names([4])));
        let first = world.change(3, Change::Add(names([3])))?;
        world.wait("an answer", 20 * LEASE, |world| world.run(4).user.orders == 0)?;
        let outcomes = [first, world.run(4).user.ordered.clone().unwrap()];
        assert!(
            matches!(
                outcomes,
                [Ok(()), Err(ChangeError::Conflict(_))] | [Err(ChangeError::Conflict(_)), Ok(())]
            ),
            "{outcomes:?}"
        );
        world.require_term(leader)
    });
}

#[test]
fn a_change_whose_proposer_dies_at_any_step_is_finished_or_never_begun() {
    let mut finished = 0;
    for step in 0..120 {
        let mut world = start(Plan::quiet(step, "complete:5", 0..3));
        let leader = world.lead(1).unwrap();
        world.order(4, Change::Set(names(1..4)));
        world
            .run_for(if step < 100 {
                LEASE / 1000 * step as u32
            } else {
                LEASE / 15 * (step as u32 - 99)
            })
            .unwrap();
        world.stop(4);
        let is_begun = world.hosts.iter().flat_map(|host| &host.disk).any(|record| {
            record.membership.accepted.is_some()
                || record.membership.configuration.as_ref().unwrap().quorum.id.number > 0
        });
        world.run_for(8 * LEASE).unwrap();
        let status = &world.run(1).status;
        let is_finished = status.voters.iter().eq(&names(1..4));
        assert!(
            status.next_voters.is_none() && (is_finished || !is_begun),
            "at step {step}: {status:?}"
        );
        assert_eq!(world.require_term(leader), Ok(()), "at step {step}");
        finished += usize::from(is_finished);
    }
    assert!((30..120).contains(&finished), "{finished} were finished");
}

/// Two of three founders have started, and the first leads.
fn founded_by_two(seed: u64) -> Result<World, Violation> {
    let plan = Plan { is_founding: true, ..Plan::quiet(seed, "complete:3", 0..3) };
    let mut world = World::dormant(plan, false);
    (0..2).for_each(|node| world.start(node));
    world.lead(0)?;
    Ok(world)
}

#[test]
fn a_founder_that_starts_after_another_has_died_makes_a_majority() {
    holds(10, |seed| {
        let mut world = founded_by_two(seed)?;
        assert!(world.now() - Default::default() < LEASE * 3 / 2, "a founding takes about a lease");
        world.stop(0);
        world.start(2);
        world.lead(2).map(drop)
    });
}

#[test]
fn voters_that_cannot_record_a_late_founder_are_told_how_to_recover() {
    holds(3, |seed| {
        let mut world = founded_by_two(seed)?;
        world.stop(1);
        world.start(2);
        world.run_for(2 * LEASE)?;
        let recover = Change::Recover { voters: names([0]), token_floor: 0 };
        assert_eq!(world.change(0, recover.clone())?, Err(ChangeError::Unrecorded(vec![name(2)])));
        world.stop(2);
        assert_eq!(world.change(0, recover)?, Ok(()));
        world.start(2);
        assert_eq!(world.change(0, Change::Add(names([2])))?, Ok(()));
        world.await_steady_leader(&[0, 2]).map(drop)
    });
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

#[test]
fn a_wiped_voter_beside_one_that_missed_the_last_terms_lets_no_token_fall() {
    let broken = rests_on(Rule::DiskMatch, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:3", 0..3));
        world.stop(2);
        for _ in 0..3 {
            let token = world.lead(0)?.token;
            world.act(0, Action::Resign(token));
            world.run_for(LEASE / 4)?;
        }
        world.stop(0);
        world.wipe(1, true);
        world.start(2);
        world.act(2, Action::Campaign);
        world.run_for(5 * LEASE)?;
        world.start(0);
        world.lead(2).map(drop)
    });
    assert!(
        matches!(broken, Violation::TokenFell { .. } | Violation::LeasesOverlap { .. }),
        "{broken:?}"
    );
}

#[test]
fn a_wrong_port_does_not_merge_two_clusters_of_one_name() {
    rests_on(Rule::ClusterMatch, |seed| {
        // The nodes 3 to 5 are another cluster with the same names, and 5 has a link to 0.
        let mut plan = Plan { is_founding: true, ..Plan::quiet(seed, "complete:6", 0..3) };
        plan.links.retain(|&(a, b)| a / 3 == b / 3 || (a, b) == (0, 5));
        (3..6).for_each(|node| plan.nodes[node].me.name = name(node - 3));
        let mut world = World::dormant(plan, false);
        let stray = world.edge(0, 5);
        world.network.edges[stray].dialler = Some(1);
        (0..3).for_each(|node| world.start(node));
        let leader = world.lead(1)?;
        // The place of its namesake is vacant as the other cluster starts.
        world.stop(2);
        (3..6).for_each(|node| world.start(node));
        world.run_for(10 * LEASE)?;
        let [ours, theirs] = [0, 3].map(|node| world.run(node).status.cluster);
        let are_apart = ours != theirs && theirs.is_some() && world.run(5).status.cluster == theirs;
        are_apart.then_some(()).ok_or(Violation::Stalled { awaiting: "two clusters" })?;
        world.require_term(leader)
    });
}

/// A leader without a disk is cut off just as every voter loses its own.
fn all_disks_are_lost(seed: u64) -> Result<(), Violation> {
    let mut plan = Plan { is_founding: true, ..Plan::quiet(seed, "complete:4", 0..3) };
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
    assert!(matches!(rests_on(Rule::ClockFloor, all_disks_are_lost), Violation::TokenFell { .. }));
}
