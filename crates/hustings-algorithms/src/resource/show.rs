//! How a replay describes and draws what the philosophers do.

use hustings_core::{Mark, Port};

use super::{Cutlery, Diner, Drinker, Phase};

/// What `diner` is about to do with `message`.
pub(super) fn answer(diner: &Diner, port: Port, message: Cutlery) -> &'static str {
    match (message, diner.phase()) {
        (Cutlery::Request, Phase::Served) => "is eating, so the fork must wait",
        (Cutlery::Request, Phase::Waiting) if diner.has_turn(port) => {
            "has the turn, and keeps the fork until it has eaten"
        }
        (Cutlery::Request, Phase::Waiting) => {
            "lacks the turn, so it hands the fork over and asks for it back"
        }
        (Cutlery::Request, Phase::Idle) => "is thinking, and hands the fork over",
        (Cutlery::Fork, _) => "now has the fork",
        (Cutlery::ForkWithRequest, _) => "now has the fork, and owes it back after its meal",
        (Cutlery::ForkWithTurn, _) => "now has the fork and the turn",
        (Cutlery::Turn, _) => "now has the turn",
    }
}

pub(super) fn forks(diner: &Diner, mark: &mut dyn FnMut(Mark)) {
    things("fork", diner, |port| diner.has_fork(port), mark);
    things("turn", diner, |port| diner.has_turn(port), mark);
}

pub(super) fn bottles(drinker: &Drinker, mark: &mut dyn FnMut(Mark)) {
    things("fork", drinker.diner(), |port| drinker.diner().has_fork(port), mark);
    things("bottle", drinker.diner(), |port| drinker.held(port).next().is_some(), mark);
}

fn things(
    thing: &'static str,
    diner: &Diner,
    holds: impl Fn(Port) -> bool,
    mark: &mut dyn FnMut(Mark),
) {
    for port in diner.ports() {
        mark(if holds(port) { Mark::Holds(port, thing) } else { Mark::Lacks(port, thing) });
    }
}
