//! One step of one node, the same under every driver.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hustings_core::{
    Context, Detail, Driver, Ending, Happening, Message, Packet, Port, Protocol, Ticks, Traffic,
};
use hustings_topology::{End, Network};

use crate::witness::Witness;

/// What can happen to a node.
pub(crate) enum Input<M> {
    Start,
    Message(Port, M),
    /// The timer that was set under this number has run out.
    Timeout(u32),
    Crash,
}

/// What a driver keeps for each node beside its machine.
#[derive(Clone, Default)]
pub(crate) struct Status {
    pub(crate) traffic: Traffic,
    /// How often the timer has been set or cancelled. A timeout under an older number is stale.
    timer: u32,
    crashed: bool,
}

impl Status {
    /// Makes any earlier timeout stale, and gives the number for the next.
    pub(crate) fn next_timer(&mut self) -> u32 {
        self.timer = self.timer.wrapping_add(1);
        self.timer
    }

    /// Takes note of `input`, and says whether it has any effect.
    #[inline]
    pub(crate) fn admit<M>(&mut self, input: &Input<M>, starts_when_reached: bool) -> bool {
        if self.crashed {
            return false;
        }
        match input {
            Input::Start => return starts_when_reached || self.traffic.received == 0,
            Input::Timeout(number) => return *number == self.timer,
            Input::Message(..) => self.traffic.received += 1,
            Input::Crash => self.crashed = true,
        }
        true
    }
}

/// A [`Driver`] for the node whose turn it is.
pub(crate) trait Stage<M>: Driver<M> {
    fn node(&self) -> usize;
    fn now(&self) -> Ticks;
    fn witness(&self) -> &Witness;

    fn tell(&self, what: Happening) {
        self.witness().tell(self.now(), self.node(), what);
    }

    /// Tells of a message, if anyone wants to hear.
    #[inline]
    fn tell_of(&self, what: fn(Packet) -> Happening, port: Port, message: &M)
    where
        M: Message,
    {
        let detail = self.witness().detail();
        if detail >= Detail::Traffic {
            self.tell(what(Packet::new(port, message, detail)));
        }
    }
}

/// Has `machine` handle an input that its [`Status`] has admitted.
#[inline]
pub(crate) fn step<P: Protocol>(
    machine: &mut P,
    input: Input<P::Message>,
    stage: &mut impl Stage<P::Message>,
) -> Result<(), Ending> {
    let handle = || {
        match input {
            Input::Start => {
                stage.tell(Happening::Start);
                machine.start(&mut Context::new(stage));
            }
            Input::Message(port, message) => {
                stage.tell_of(Happening::Deliver, port, &message);
                machine.receive(port, message, &mut Context::new(stage));
            }
            Input::Timeout(_) => {
                stage.tell(Happening::Timeout);
                machine.timeout(&mut Context::new(stage));
            }
            Input::Crash => stage.tell(Happening::Crash),
        }
        if stage.witness().detail() >= Detail::States {
            stage.tell(Happening::State(format!("{machine:?}")));
        }
    };
    catch_unwind(AssertUnwindSafe(handle)).map_err(|panic| Ending::panicked(stage.node(), &*panic))
}

/// The slot of `port` at `node`, and where it leads.
#[inline]
pub(crate) fn route(network: &Network, node: usize, port: Port) -> (usize, End) {
    let far_ends = network.far_ends(node);
    let Some(&far_end) = far_ends.get(port.index()) else { no_such_port(port, far_ends.len()) };
    (network.slots(node).start + port.index(), far_end)
}

/// Ends the step as a panic in the handler would, but without a backtrace into the driver.
#[cold]
pub(crate) fn no_such_port(port: Port, degree: usize) -> ! {
    resume_unwind(Box::new(format!("sent on port {}, but has {degree} ports", port.index())))
}
