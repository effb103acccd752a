//! Every interleaving of a few requests and faults, with the machines that ship.
//!
//! In each state no resource has two holders and the turns form no cycle, and no run comes to rest
//! with a request waiting. Starvation by endless rivals is not looked for here, because heights and
//! item counts grow with each hand-over. The catalogue's `drinking` can be checked for that.

use hustings_check::{Limits, Model, Successors, Verdict, explore};

use super::world::Action::{self, *};
use super::world::{A, B, C, Flaw, PRINTER, Set, User, World, crash, name};

#[derive(Clone)]
struct Script {
    shares: &'static [Set],
    /// Each of these may happen once, at any moment and in any order. `Release` cancels.
    events: Vec<Action>,
    /// A node that need not come back once it has left, for it should block nobody.
    excused: Option<usize>,
    flaw: Option<Flaw>,
}

impl Model for Script {
    /// With a bit for each event that has happened.
    type State = (World, u32);
    type Action = Action;

    fn initial(&mut self) -> Vec<Self::State> {
        let mut world = World::new(self.shares, self.flaw);
        world.settle();
        vec![(world, 0)]
    }

    fn successors(&mut self, (world, done): &Self::State, next: &mut Successors<'_, Self>) {
        let after = |action, done| {
            let mut world = world.clone();
            world.apply(action);
            (world, done)
        };
        let chores = world.chores();
        for &action in chores.iter().chain(&world.wishes()).chain(&world.faults()) {
            let event = match action {
                Start(node) if Some(node) == self.excused => {
                    next.may(action, &after(action, *done));
                    continue;
                }
                Start(_) => None,
                Release(node) if matches!(world.user(node), User::Holding(_)) => None,
                Crash { node, .. } => Some(crash(node)),
                _ => Some(action).filter(|action| !chores.contains(action)),
            };
            let Some(event) = event else {
                // No cycle is looked for, so one task does for all.
                next.must(0, action, &after(action, *done));
                continue;
            };
            let is_due = |&at: &usize| self.events[at] == event && done >> at & 1 == 0;
            if let Some(at) = (0..self.events.len()).find(is_due) {
                next.may(action, &after(action, done | 1 << at));
            }
        }
    }

    fn invariant(&mut self, (world, _): &Self::State) -> Result<(), String> {
        world.violation().map_or(Ok(()), Err)
    }

    fn at_rest(&mut self, (world, _): &Self::State) -> Result<(), String> {
        let stuck = (0..self.shares.len()).find(|&node| world.is_busy(node));
        stuck.map_or(Ok(()), |node| Err(format!("{} waits for ever", name(node))))
    }
}

impl Script {
    fn new(shares: &'static [Set], events: &[Action]) -> Self {
        Self { shares, events: events.to_vec(), excused: None, flaw: None }
    }

    /// The number of states is pinned, so that a search that shrinks is noticed.
    #[track_caller]
    fn holds_in(&self, states: u64) {
        let found = explore(&mut self.clone(), Limits::default());
        match found.verdict {
            Verdict::Ok => assert_eq!(found.states, states),
            Verdict::Violated(counterexample) => panic!("{counterexample}"),
            Verdict::Incomplete(limit) => panic!("incomplete at the limit of {limit:?}"),
        }
    }

    #[track_caller]
    fn breaks_with(self, flaw: Flaw, harm: &str) {
        match explore(&mut Self { flaw: Some(flaw), ..self }, Limits::default()).verdict {
            Verdict::Violated(found) => assert!(found.to_string().contains(harm), "{found}"),
            _ => panic!("{flaw:?} went unnoticed"),
        }
    }
}

const PAIR: &[Set] = &[PRINTER; 2];
const TRIANGLE: &[Set] = &[PRINTER; 3];
const LOCK_A: Action = Lock(A, PRINTER);
const LOCK_B: Action = Lock(B, PRINTER);

#[test]
fn two_sharers_recover_from_a_restart_of_each() {
    Script::new(PAIR, &[LOCK_A, LOCK_B, crash(A), crash(B)]).holds_in(3_077);
}

#[test]
fn a_sharer_that_left_blocks_nobody_and_returns_with_nothing() {
    let script = Script::new(PAIR, &[LOCK_A, LOCK_B, Leave(A), crash(B), Break(A, B)]);
    let for_good = Script { excused: Some(A), ..script.clone() };
    for_good.holds_in(66_735);
    for_good.breaks_with(Flaw::NoSync, "waits for ever");
    script.breaks_with(Flaw::NoSync, "hold one resource");
}

#[test]
fn two_sharers_may_leave_together() {
    Script::new(PAIR, &[LOCK_A, LOCK_B, Leave(A), Leave(B)]).holds_in(10_632);
}

#[test]
fn tries_and_cancels_survive_a_broken_link() {
    let events = [LOCK_A, TryLock(B, PRINTER), LOCK_B, Release(A), Release(B), Break(A, B)];
    Script::new(PAIR, &events).holds_in(30_168);
}

#[test]
fn the_late_link_of_a_dead_run_does_no_harm() {
    let script = Script::new(PAIR, &[LOCK_A, LOCK_B, crash(B), Haunt { from: B, to: A }]);
    script.holds_in(5_180);
    script.breaks_with(Flaw::BelievesGhosts, "hold one resource");
}

#[test]
fn a_restart_in_a_triangle_closes_no_cycle() {
    Script::new(TRIANGLE, &[Lock(C, PRINTER), crash(A)]).holds_in(7_277);
}

#[test]
#[ignore = "searches 1.3 million states: `just check-service` runs it"]
fn two_restarts_in_a_triangle_close_no_cycle() {
    let script = Script::new(TRIANGLE, &[Lock(C, PRINTER), crash(A), crash(B)]);
    script.holds_in(658_884);
    script.breaks_with(Flaw::RestartedYields, "cycle");
}
