//! Changes of the voters, and lost disks.

use std::sync::Arc;

use super::{holds, names, rests_on, start};
use crate::io::{Change, ChangeError};
use crate::peer::DiskId;
use crate::rule::Rule;
use crate::settings::GrantedBy;
use crate::simulation::agenda::Action;
use crate::simulation::observer::Violation;
use crate::simulation::plan::{LEASE, Plan, name};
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
fn a_cluster_grows_only_once_its_founders_could_not_found_another() {
    let broken = rests_on(Rule::RefuseHazard, |seed| {
        let mut plan = Plan { is_founding: true, ..Plan::quiet(seed, "complete:3", [0]) };
        (1..3).for_each(|node| plan.nodes[node].granted_by = GrantedBy::Voters([].into()));
        let mut world = start(plan);
        world.lead(1)?;
        if let Err(refusal) = world.change(2, Change::Add(names(1..3)))? {
            let advice = "restart `n0` with `--voters n0,n1,n2` or with `--join`";
            assert!(refusal.to_string().contains(advice), "{refusal}");
            world.plan.nodes[0].granted_by = GrantedBy::Voters(names(0..3));
            world.restart(0);
            world.run_for(LEASE)?;
            assert_eq!(world.change(2, Change::Add(names(1..3)))?, Ok(()));
        }
        world.partition(|node| node == 0);
        world.wipe(0, false);
        (0..2).for_each(|node| world.act(node, Action::Campaign));
        world.run_for(5 * LEASE)
    });
    assert!(matches!(broken, Violation::LeasesOverlap { .. }), "{broken:?}");
}

#[test]
fn a_change_is_refused_just_if_it_leaves_some_founders_voting_but_no_majority() {
    for (founders, voters, is_refused) in [
        (0..3, &[0, 1, 3][..], false),
        (0..3, &[0, 1, 2, 3, 4], false),
        (0..3, &[0], false),
        (0..3, &[3, 4, 5], false),
        (0..3, &[0, 3, 4], true),
        (0..3, &[0, 1, 3, 4], true),
        (0..1, &[0, 1], true),
        (0..1, &[3, 4, 5], true),
    ] {
        let mut world = start(Plan::quiet(0, "complete:6", founders));
        world.run_for(LEASE).unwrap();
        let result = world.change(5, Change::Set(names(voters.iter().copied()))).unwrap();
        assert_eq!(matches!(result, Err(ChangeError::Hazard(_))), is_refused, "{voters:?}");
        // Founders that have all left must be stopped, and the status says so.
        let has_left = result.is_ok() && voters[0] == 3;
        assert_eq!(world.run(5).status.hazards.len(), usize::from(has_left), "{voters:?}");
    }
}

#[test]
fn a_hazard_that_is_there_already_stops_no_change_and_is_shown_until_it_is_mended() {
    holds(5, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:4", 0..3));
        let restart_with = |world: &mut World, founders| {
            world.plan.nodes[0].granted_by = GrantedBy::Voters(founders);
            world.restart(0);
            world.run_for(LEASE).map(|()| world.run(3).status.hazards.len())
        };
        assert_eq!(restart_with(&mut world, names([0]))?, 1);
        assert_eq!(world.change(1, Change::Set(names([0, 1, 3])))?, Ok(()));
        assert_eq!(restart_with(&mut world, names([]))?, 0);
        Ok(())
    });
}

#[test]
fn a_founder_that_an_earlier_release_never_recorded_is_taken_in() {
    holds(10, |seed| {
        let mut world = World::dormant(Plan::quiet(seed, "complete:3", 0..3), false);
        let disks = [Some(DiskId::default()), Some(DiskId::default()), None];
        for host in &mut world.hosts {
            let known = host.disk.as_mut().unwrap().membership.configuration.as_mut().unwrap();
            Arc::make_mut(known).quorum.voters = names(0..3).into_iter().zip(disks).collect();
        }
        // It may have voted under that release, or never have started. Nobody dials it.
        world.hosts[2].disk.take_if(|_| seed % 2 == 0);
        world.network.edges.iter_mut().for_each(|edge| edge.dialler = Some(1));
        (0..3).for_each(|node| world.start(node));
        world.require_full_health()?;
        world.stop(0);
        world.act(2, Action::Campaign);
        world.await_steady_leader(&[1, 2]).map(drop)
    });
}
