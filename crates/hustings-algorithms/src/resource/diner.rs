//! One dining philosopher: the rules for forks and turns, without a workload.

use hustings_core::{Message, Port};
use serde::{Deserialize, Serialize};

/// What dining philosophers send to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[doc(hidden)]
pub enum Cutlery {
    /// Asks for the fork.
    Request,
    /// The fork alone.
    Fork,
    /// The fork, from a hungry node that wants it back.
    ForkWithRequest,
    /// The fork and the turn.
    ForkWithTurn,
    /// The turn alone.
    Turn,
}

impl Message for Cutlery {
    fn kind(&self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Fork | Self::ForkWithRequest | Self::ForkWithTurn => "fork",
            Self::Turn => "turn",
        }
    }
}

/// Where a node stands between one use of its resources and the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Phase {
    /// It wants nothing: it is thinking, or tranquil.
    Idle,
    /// It has asked: it is hungry, or thirsty.
    Waiting,
    /// It has been served: it is eating, or drinking.
    Served,
}

/// One end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Place {
    fork: bool,
    turn: bool,
    /// The neighbour has asked for the fork, and gets it after the meal.
    owed: bool,
}

impl Place {
    fn new(first: bool) -> Self {
        Self { fork: first, turn: first, owed: false }
    }
}

/// Chandy and Misra's dining philosopher, as a part for other machines.
///
/// Each link has one fork and one turn. Eating takes the forks of all links, so neighbours never
/// eat together. When both ends want a fork, the one with the turn prevails. After a meal a node
/// gives all its turns away, which puts it behind its neighbours and cannot close a cycle.
///
/// Each method hands its messages to `send`, and they must arrive in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Diner {
    phase: Phase,
    places: Vec<Place>,
    /// How many forks are elsewhere.
    missing: usize,
}

impl Diner {
    /// A thinking philosopher, told for each port whether it goes first there, with the fork and
    /// the turn. Exactly one end of each link must go first, and the turns must form no cycle.
    pub fn new(first: impl IntoIterator<Item = bool>) -> Self {
        let places: Vec<Place> = first.into_iter().map(Place::new).collect();
        let missing = places.iter().filter(|place| !place.fork).count();
        Self { phase: Phase::Idle, places, missing }
    }

    /// Whether it is thinking, hungry or eating.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub(super) fn ports(&self) -> impl Iterator<Item = Port> + use<> {
        Port::all(self.places.len())
    }

    /// Whether it holds the fork of `port`.
    pub fn has_fork(&self, port: Port) -> bool {
        self.places[port.index()].fork
    }

    /// Whether it holds the turn of `port`.
    pub fn has_turn(&self, port: Port) -> bool {
        self.places[port.index()].turn
    }

    /// Becomes hungry, if it is thinking.
    pub fn request(&mut self, mut send: impl FnMut(Port, Cutlery)) {
        if self.phase == Phase::Idle {
            self.phase = Phase::Waiting;
            for port in Port::all(self.places.len()).filter(|&port| !self.has_fork(port)) {
                send(port, Cutlery::Request);
            }
            self.eat_if_able();
        }
    }

    /// Ends its meal, if it is eating.
    pub fn release(&mut self, mut send: impl FnMut(Port, Cutlery)) {
        if self.phase != Phase::Served {
            return;
        }
        self.phase = Phase::Idle;
        for port in Port::all(self.places.len()) {
            let Place { fork, turn, owed } = self.places[port.index()];
            self.lay(port, Place { fork: fork && !owed, turn: false, owed: false });
            match (owed, turn) {
                (true, true) => send(port, Cutlery::ForkWithTurn),
                (true, false) => send(port, Cutlery::Fork),
                (false, true) => send(port, Cutlery::Turn),
                (false, false) => {}
            }
        }
    }

    /// Takes a message from the neighbour on `port`.
    pub fn receive(&mut self, port: Port, message: Cutlery, mut send: impl FnMut(Port, Cutlery)) {
        let mut place = self.places[port.index()];
        match message {
            Cutlery::Request => match self.phase {
                Phase::Served => place.owed = true,
                Phase::Waiting if place.turn => place.owed = true,
                Phase::Waiting => {
                    place.fork = false;
                    send(port, Cutlery::ForkWithRequest);
                }
                Phase::Idle => {
                    place.fork = false;
                    send(port, Cutlery::Fork);
                }
            },
            Cutlery::Fork => place.fork = true,
            Cutlery::ForkWithRequest => (place.fork, place.owed) = (true, true),
            Cutlery::ForkWithTurn => (place.fork, place.turn) = (true, true),
            Cutlery::Turn => place.turn = true,
        }
        self.lay(port, place);
        self.eat_if_able();
    }

    /// Sets `port` up afresh, on the terms of [`new`](Self::new), for a neighbour that has
    /// restarted or left. A meal goes on regardless, so end it before giving up a fork this way.
    pub fn reset(&mut self, port: Port, first: bool, mut send: impl FnMut(Port, Cutlery)) {
        self.lay(port, Place::new(first));
        if self.phase == Phase::Waiting && !first {
            send(port, Cutlery::Request);
        }
        self.eat_if_able();
    }

    fn lay(&mut self, port: Port, place: Place) {
        let before = std::mem::replace(&mut self.places[port.index()], place);
        self.missing = self.missing + usize::from(before.fork) - usize::from(place.fork);
    }

    fn eat_if_able(&mut self) {
        if self.phase == Phase::Waiting && self.missing == 0 {
            self.phase = Phase::Served;
        }
    }
}
