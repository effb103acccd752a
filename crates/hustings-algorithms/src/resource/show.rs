//! Words and marks for the philosophers.

use hustings_core::{Context, Mark, Port};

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

pub(super) fn forks<M>(diner: &Diner, cx: &mut Context<'_, M>) {
    things("fork", |port| diner.has_fork(port), cx);
    things("turn", |port| diner.has_turn(port), cx);
}

pub(super) fn bottles<M>(drinker: &Drinker, cx: &mut Context<'_, M>) {
    things("fork", |port| drinker.diner().has_fork(port), cx);
    things("bottle", |port| drinker.held(port).next().is_some(), cx);
}

fn things<M>(thing: &'static str, holds: impl Fn(Port) -> bool, cx: &mut Context<'_, M>) {
    if cx.is_watched() {
        for port in cx.ports() {
            cx.mark(if holds(port) { Mark::Holds(port, thing) } else { Mark::Lacks(port, thing) });
        }
    }
}
