//! A dining philosopher who makes one mistake.

use std::time::Duration;

use hustings::algorithms::Philosophers;
use hustings::protocol::{
    Algorithm, Bound, Context, Facts, Neighbours, NodeId, Outcome, Port, Protocol, Shape, Spec,
};
use hustings_algorithms::resource::{Cutlery, Phase};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flaw {
    NothingAtSetUp,
    CyclicTurns,
    NoCheckOnHunger,
    /// A rule for meals that take no time: only the turn keeps a fork.
    EaterSurrenders,
    /// Another: a fork that is owed leaves only together with the turn.
    OwedOnlyWithTurn,
    KeepsTurns,
    RepeatsTurns,
    /// A request that comes before its fork waits for it, in the hope of doing without FIFO.
    HoldsEarlyRequests,
    DrinksUnasked,
}

#[derive(Clone, Copy)]
pub(super) struct Flawed(pub(super) Option<Flaw>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Place {
    fork: bool,
    turn: bool,
    owed: bool,
    early: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    flaw: Option<Flaw>,
    phase: Phase,
    places: Vec<Place>,
    meals: u32,
}

impl Node {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn check(&mut self, cx: &mut Context<'_, Cutlery>) {
        if self.phase == Phase::Waiting && self.places.iter().all(|place| place.fork) {
            self.phase = Phase::Served;
            cx.report(Outcome::Eating);
            cx.set_timer_between(Duration::ZERO, Duration::from_millis(10));
        }
    }

    fn requested(&mut self, port: Port, cx: &mut Context<'_, Cutlery>) {
        let guarded = self.phase == Phase::Served && !self.has(Flaw::EaterSurrenders);
        let holds_back = self.has(Flaw::HoldsEarlyRequests);
        let place = &mut self.places[port.index()];
        if holds_back && !place.fork {
            place.early = true;
        } else if guarded || self.phase != Phase::Idle && place.turn {
            place.owed = true;
        } else {
            place.fork = false;
            let hungry = self.phase == Phase::Waiting;
            cx.send(port, if hungry { Cutlery::ForkWithRequest } else { Cutlery::Fork });
        }
    }
}

impl Protocol for Node {
    type Message = Cutlery;

    fn start(&mut self, cx: &mut Context<'_, Cutlery>) {
        cx.report(Outcome::Hungry);
        cx.report(Outcome::Measure("forks needed", cx.degree() as u64));
        if self.has(Flaw::DrinksUnasked) {
            return cx.report(Outcome::Drinking(cx.ports().collect()));
        }
        self.phase = Phase::Waiting;
        cx.send_each(cx.ports().filter(|port| !self.places[port.index()].fork), Cutlery::Request);
        if !self.has(Flaw::NoCheckOnHunger) {
            self.check(cx);
        }
    }

    fn receive(&mut self, port: Port, message: Cutlery, cx: &mut Context<'_, Cutlery>) {
        if message == Cutlery::Request {
            return self.requested(port, cx);
        }
        let place = &mut self.places[port.index()];
        place.fork |= message != Cutlery::Turn;
        place.turn |= matches!(message, Cutlery::Turn | Cutlery::ForkWithTurn);
        place.owed |= message == Cutlery::ForkWithRequest;
        let early = place.fork && std::mem::take(&mut place.early);
        self.check(cx);
        if early {
            self.requested(port, cx);
        }
    }

    fn timeout(&mut self, cx: &mut Context<'_, Cutlery>) {
        if self.phase == Phase::Idle {
            return self.start(cx);
        }
        cx.report(Outcome::Thinking);
        self.phase = Phase::Idle;
        let copies = if self.has(Flaw::RepeatsTurns) { 20 } else { 1 };
        let (keeps_turns, needs_turn) =
            (self.has(Flaw::KeepsTurns), self.has(Flaw::OwedOnlyWithTurn));
        for (port, place) in cx.ports().zip(&mut self.places) {
            let turn = !keeps_turns && std::mem::take(&mut place.turn);
            if place.owed && (turn || !needs_turn) {
                (place.owed, place.fork) = (false, false);
                cx.send(port, if turn { Cutlery::ForkWithTurn } else { Cutlery::Fork });
            } else if turn {
                cx.send_each(vec![port; copies], Cutlery::Turn);
            }
        }
        self.meals -= 1;
        if self.meals > 0 {
            cx.set_timer_between(Duration::ZERO, Duration::from_millis(10));
        }
    }
}

impl Algorithm for Flawed {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        let shape =
            if self.0 == Some(Flaw::CyclicTurns) { Shape::OrientedRing } else { Shape::Connected };
        Philosophers::default().spec().shape(shape)
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        let place = |(port, other)| {
            let first = match self.0 {
                Some(Flaw::NothingAtSetUp) => false,
                Some(Flaw::CyclicTurns) => port == Port::NEXT,
                _ => id > other,
            };
            Place { fork: first, turn: first, ..Place::default() }
        };
        let places = Port::all(neighbours.len()).zip(neighbours).map(place).collect();
        Node { flaw: self.0, phase: Phase::Idle, places, meals: 10 }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        Philosophers::default().bounds(facts)
    }
}
