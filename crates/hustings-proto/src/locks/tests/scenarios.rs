//! Scripts, each named for its promise.

use super::super::io::Item;
use super::super::{Blocker, Departures, LockEffect, LockMessage, Locks, Resource, Table};
use super::world::Action::{self, *};
use super::world::{A, B, C, Flaw, PRINTER, Set, User, World, crash, name};
use crate::peer::{LinkId, Peer};

impl World {
    fn linked(shares: &[Set]) -> Self {
        let mut world = Self::new(shares, None);
        world.settle();
        world
    }

    /// Does each action and all the chores that follow from it.
    fn play(&mut self, actions: &[Action]) -> Vec<LockEffect> {
        let mut effects = Vec::new();
        for &action in actions {
            effects.extend(self.apply(action));
            effects.extend(self.settle());
            assert_eq!(self.violation(), None, "after {action:?}");
        }
        effects
    }

    fn holds(&self, node: usize) -> bool {
        matches!(self.user(node), User::Holding(_))
    }
}

fn blocker(node: usize, linked: bool) -> Blocker {
    Blocker { name: name(node), linked }
}

#[test]
fn a_repeated_uncontended_lock_sends_and_stores_nothing() {
    let mut world = World::linked(&[PRINTER; 3]);
    world.play(&[Lock(C, PRINTER), Release(C)]);
    let before = world.clone();
    assert_eq!(world.play(&[Lock(C, PRINTER), Release(C)]), [LockEffect::Granted]);
    assert_eq!(world.play(&[TryLock(C, PRINTER), Release(C)]), [LockEffect::Granted]);
    assert_eq!(world, before);
}

#[test]
fn a_hand_over_needs_no_disk() {
    let mut world = World::linked(&[PRINTER; 3]);
    let effects = world.play(&[Lock(A, PRINTER), Lock(B, PRINTER), Release(A)]);
    assert!(world.holds(B));
    assert!(!effects.iter().any(|effect| matches!(effect, LockEffect::Store(_))));
}

#[test]
fn different_resources_are_held_together() {
    let mut world = World::linked(&[0b11; 2]);
    world.play(&[Lock(A, 0b10), Lock(B, 0b01)]);
    assert!(world.holds(A) && world.holds(B));
}

#[test]
fn a_waiting_request_names_who_blocks_it() {
    let mut world = World::linked(&[PRINTER; 3]);
    world.play(&[Lock(A, PRINTER), crash(B), Lock(C, PRINTER)]);
    assert_eq!(world.blockers(C), [blocker(A, true), blocker(B, false)]);
    world.play(&[Release(A), Start(B)]);
    assert!(world.holds(C));
    assert_eq!(world.blockers(C), []);
}

#[test]
fn a_crashed_node_blocks_only_what_it_shares() {
    let mut world = World::linked(&[0b01, 0b11, 0b10]);
    world.play(&[Lock(A, 0b01), crash(A)]);
    for (holder, next) in [(B, C), (C, B)] {
        world.play(&[Lock(holder, 0b10), Lock(next, 0b10), Release(holder)]);
        assert!(world.holds(next));
        world.play(&[Release(next)]);
    }
}

#[test]
fn trying_gets_a_free_resource_and_names_who_withholds_another() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.play(&[TryLock(B, PRINTER)]);
    assert!(world.holds(B));
    assert!(world.play(&[TryLock(A, PRINTER)]).contains(&LockEffect::Refused(blocker(B, true))));
    world.play(&[crash(B)]);
    assert!(world.play(&[TryLock(A, PRINTER)]).contains(&LockEffect::Refused(blocker(B, false))));
}

#[test]
fn the_answer_to_a_cancelled_try_does_not_refuse_the_next() {
    let mut world = World::linked(&[0b11; 2]);
    for action in [TryLock(B, 0b01), Release(B), TryLock(B, 0b10)] {
        world.apply(action);
    }
    world.settle();
    assert_eq!(world.user(B), User::Holding(0b10));
}

#[test]
fn a_request_cancelled_as_its_grant_travels_leaves_nothing_held() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.play(&[Lock(A, PRINTER), Lock(B, PRINTER)]);
    world.apply(Release(A));
    world.play(&[Release(B), Lock(A, PRINTER)]);
    assert!(world.holds(A));
}

#[test]
fn a_bottle_lost_with_its_link_is_sent_again() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.play(&[Lock(A, PRINTER), Lock(B, PRINTER)]);
    world.apply(Release(A));
    world.play(&[Break(A, B)]);
    assert!(world.holds(B));
}

#[test]
fn a_holder_keeps_its_lock_when_a_sharer_restarts() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.play(&[Lock(B, PRINTER), crash(A), Start(A), Lock(A, PRINTER)]);
    assert_eq!(world.blockers(A), [blocker(B, true)]);
    world.play(&[Release(B)]);
    assert!(world.holds(A));
}

#[test]
fn a_sharer_stops_its_neighbour_restarts_and_it_returns_owning_nothing() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.play(&[Lock(A, PRINTER), Leave(A)]);
    assert!(world.holds(A), "leaving waits for the guard");
    world.play(&[Release(A), crash(B), Start(B), Lock(B, PRINTER)]);
    assert!(world.run(A).is_none() && world.holds(B));

    world.apply(Start(A));
    world.play(&[Lock(A, PRINTER)]);
    assert!(!world.holds(A));
    // Once the bottle has gone to A, a restart must not bring the departure back.
    world.play(&[Release(B), crash(B), Start(B), Lock(B, PRINTER)]);
    assert!(world.holds(A) && !world.holds(B));
}

#[test]
fn a_departure_is_stored_before_it_is_acknowledged_and_cleared_before_a_bottle_leaves() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.apply(Leave(A));
    world.settle_but(|chore| chore == Sync(B));
    assert!(world.run(A).is_some_and(|run| !run.locks.has_left()));
    world.settle();

    world.apply(Start(A));
    world.apply(Lock(A, PRINTER));
    world.settle_but(|chore| chore == Sync(B));
    assert!(!world.holds(A));
    world.settle();
    assert!(world.holds(A));
}

#[test]
fn two_that_leave_together_do_not_both_return_with_the_bottle() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.apply(Leave(A));
    world.play(&[Leave(B)]);
    for action in [Start(A), Start(B), Lock(A, PRINTER), Lock(B, PRINTER)] {
        world.apply(action);
    }
    world.settle();
    assert_ne!(world.holds(A), world.holds(B));
}

#[test]
fn two_restarts_in_a_row_close_no_cycle_of_turns() {
    let after_restarts = |flaw| {
        let mut world = World::new(&[PRINTER; 3], flaw);
        world.play(&[Lock(C, PRINTER), Release(C), crash(A)]);
        // A comes back and meets B, which then restarts, so A goes before B.
        let held = |chore| chore == Connect(A, C);
        // C still has the fork that it shared with the A of old, so it can eat and fall behind B.
        for action in [Start(A), crash(B), Start(B), Lock(B, PRINTER), Release(B)] {
            world.apply(action);
            world.settle_but(held);
        }
        for action in [Lock(C, PRINTER), Release(C)] {
            world.apply(action);
            world.settle_but(held);
        }
        // If A now yields to C, the cycle is closed. All three ask before they meet.
        for node in [A, B, C] {
            world.apply(Lock(node, PRINTER));
        }
        world.settle();
        world
    };
    let mut world = after_restarts(None);
    for _ in [A, B, C] {
        let holder = [A, B, C].into_iter().find(|&node| world.holds(node)).expect("a holder");
        world.play(&[Release(holder)]);
    }
    assert!(after_restarts(Some(Flaw::RestartedYields)).violation().is_some());
}

#[test]
fn the_late_link_of_a_dead_run_takes_nothing_from_its_successor() {
    let mut world = World::linked(&[PRINTER; 2]);
    world.play(&[crash(B), Start(B), Lock(B, PRINTER)]);
    world.play(&[Haunt { from: B, to: A }, Lock(A, PRINTER)]);
    assert!(world.holds(B) && !world.holds(A));
    world.play(&[Release(B)]);
    assert!(world.holds(A));
}

#[test]
fn a_sharer_that_never_acknowledges_is_cut_off() {
    let table = Table::new([("printer".into(), [name(A), name(B)].into())].into());
    assert_eq!(table.find("printer").map(|(resource, _)| resource), Some(Resource(0)));
    let mut locks = Locks::start(name(A), &table, Departures::default());
    let (link, mut out) = (LinkId(0), Vec::new());
    let post = |item| LockMessage::Data { received: 0, item };
    locks.handle_link_up(link, &Peer::new(name(B), 1), &mut out);
    locks.handle_message(link, LockMessage::Resume { received: 0 }, &mut out);
    locks.handle_message(link, post(Item::Hello { height: 0, bottles: Vec::new() }), &mut out);
    for _ in 0..1_000 {
        locks.handle_message(link, post(Item::Flush), &mut out);
    }
    assert!((10..30).contains(&out.len()), "{} effects", out.len());
}
