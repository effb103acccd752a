//! What stands between a clock and a node: its life cycle, its pauses and its stale timers.

use hustings_core::{Input, Life, Port};

use crate::NodeFault;

/// What falls due at a node.
// With a tag of one byte it is copied in odd pieces, which stalls the processor.
#[repr(u32)]
pub(crate) enum Arrival<M> {
    Start,
    Message(Port, M),
    /// The timer that was set under this number has run out.
    Timeout(u32),
    Fault(NodeFault),
}

/// What comes of an [`Arrival`].
pub(crate) enum Admission<M> {
    Step(Input<M>),
    /// It has no effect.
    Ignored,
    /// The node is down, and misses this message.
    Dropped(Port, M),
    Paused,
    /// The node is paused, and will get it later.
    Held,
    /// The pause is over, and these arrive now, in order.
    Resumed(Vec<Arrival<M>>),
}

pub(crate) struct Gate<M> {
    /// Each running timer has the number under which it was set.
    pub(crate) life: Life<u32>,
    timers_set: u32,
    /// While the node is paused, what it has missed.
    #[allow(clippy::box_collection, reason = "a million nodes have one, and few are paused")]
    held: Option<Box<Vec<Arrival<M>>>>,
}

impl<M> Gate<M> {
    pub(crate) const fn new() -> Self {
        Self { life: Life::new(true), timers_set: 0, held: None }
    }

    /// Makes any earlier timeout of this name stale, and gives the number for the next.
    pub(crate) fn set_timer(&mut self, name: &'static str, runs: bool) -> u32 {
        self.timers_set = self.timers_set.wrapping_add(1);
        self.life.set_timer(name, runs.then_some(self.timers_set));
        self.timers_set
    }

    #[inline]
    pub(crate) fn admit(&mut self, arrival: Arrival<M>, starts_when_reached: bool) -> Admission<M> {
        if self.held.is_some() {
            return self.admit_while_paused(arrival);
        }
        let input = match arrival {
            Arrival::Start => Input::Start,
            Arrival::Message(port, message) => Input::Message(port, message),
            Arrival::Timeout(number) => match self.timer_numbered(number) {
                Some(name) => Input::Timeout(name),
                None => return Admission::Ignored,
            },
            Arrival::Fault(NodeFault::Crash) => Input::Crash,
            Arrival::Fault(NodeFault::Restart) => Input::Restart,
            Arrival::Fault(NodeFault::Pause) if !self.life.is_down() => {
                self.held = Some(Box::default());
                return Admission::Paused;
            }
            Arrival::Fault(NodeFault::Pause | NodeFault::Resume) => return Admission::Ignored,
        };
        match (self.life.admit(&input, starts_when_reached), input) {
            (Ok(()), input) => Admission::Step(input),
            (Err(_), Input::Message(port, message)) => Admission::Dropped(port, message),
            (Err(_), _) => Admission::Ignored,
        }
    }

    #[cold]
    fn admit_while_paused(&mut self, arrival: Arrival<M>) -> Admission<M> {
        let mut held = self.held.take().unwrap_or_default();
        let admission = match arrival {
            Arrival::Fault(NodeFault::Resume) => return Admission::Resumed(*held),
            // A crash does not wait, and what the node has missed then finds it down.
            Arrival::Fault(NodeFault::Crash) => {
                held.insert(0, arrival);
                return Admission::Resumed(*held);
            }
            Arrival::Fault(NodeFault::Pause | NodeFault::Restart) => Admission::Ignored,
            _ => {
                held.push(arrival);
                Admission::Held
            }
        };
        self.held = Some(held);
        admission
    }

    /// Whether the node has work to do if `arrival` is still to come.
    pub(crate) fn awaits(&self, arrival: &Arrival<M>) -> bool {
        match *arrival {
            Arrival::Start => self.life.may_start(),
            Arrival::Message(..) => !self.life.is_down(),
            Arrival::Timeout(number) => self.timer_numbered(number).is_some(),
            Arrival::Fault(_) => self.held.as_ref().is_some_and(|held| !held.is_empty()),
        }
    }

    fn timer_numbered(&self, number: u32) -> Option<&'static str> {
        self.life.timers().iter().find(|timer| timer.1 == number).map(|timer| timer.0)
    }
}
