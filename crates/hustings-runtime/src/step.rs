//! One step of one node, the same under every driver.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hustings_core::{
    Breach, Detail, Driver, Ending, Happening, Input, Life, Mark, Message, Outcome, Packet, Port,
    Protocol, Stored, Ticks, UNNAMED, Wording, dispatch,
};
use hustings_topology::{End, Network};

use crate::events::EventSink;

/// What a driver provides for the node whose turn it is. The rest of a [`Driver`] is common to all.
pub(crate) trait Host<M: Message> {
    /// What it notes of a running timer.
    type Timer;

    fn node(&self) -> usize;
    fn now(&self) -> Ticks;
    fn network(&self) -> &Network;
    fn events(&self) -> &EventSink;
    fn life(&self) -> &Life<Self::Timer>;
    fn life_mut(&mut self) -> &mut Life<Self::Timer>;

    fn send(&mut self, port: Port, message: M);
    fn set_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>);
    fn draw(&mut self, values: u64) -> u64;

    fn degree(&self) -> usize {
        self.network().degree(self.node())
    }

    /// Hears of an outcome before the observer does.
    fn note(&mut self, _outcome: &Outcome) {}

    fn tell(&self, what: Happening) {
        self.events().tell(self.now(), self.node(), what);
    }

    #[inline]
    fn tell_of(&self, what: fn(Packet) -> Happening, port: Port, message: &M) {
        self.events().tell_of(|| (self.now(), self.node()), what, port, message);
    }
}

/// Has `machine` handle an input that its [`Life`] has admitted. A restart needs its `first` state.
#[inline]
pub(crate) fn step<P: Protocol>(
    machine: &mut P,
    first: Option<&P>,
    input: Input<P::Message>,
    host: &mut impl Host<P::Message>,
) -> Result<(), Ending> {
    let handle = || {
        match &input {
            Input::Message(port, message) => host.tell_of(Happening::Deliver, *port, message),
            Input::Start => host.tell(Happening::Start),
            Input::Timeout(UNNAMED) => host.tell(Happening::Timeout),
            Input::Timeout(name) => host.tell(Happening::NamedTimeout(name)),
            Input::Crash => host.tell(Happening::Crash),
            Input::Restart => host.tell(Happening::Restart),
        }
        let crashes = matches!(input, Input::Crash);
        let mut driver = Hosted { host, breach: None };
        dispatch(machine, first, input, &mut driver);
        if let Some(breach) = driver.breach {
            return Err(Ending::Breached(breach));
        }
        if host.events().detail() >= Detail::States {
            if !crashes {
                machine.show(&mut |mark| host.tell(Happening::Mark(mark)));
            }
            host.tell(Happening::State(format!("{machine:?}")));
        }
        Ok(())
    };
    catch_unwind(AssertUnwindSafe(handle))
        .unwrap_or_else(|panic| Err(Ending::panicked(host.node(), &*panic)))
}

struct Hosted<'a, H> {
    host: &'a mut H,
    breach: Option<Box<Breach>>,
}

impl<M: Message, H: Host<M>> Driver<M> for Hosted<'_, H> {
    fn degree(&self) -> usize {
        self.host.degree()
    }

    #[inline]
    fn send(&mut self, port: Port, message: M) {
        self.host.send(port, message);
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        self.set_named_timer(UNNAMED, span);
    }

    fn set_named_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        self.host.set_timer(name, span);
        if self.host.events().detail() >= Detail::States {
            self.mark(Mark::Timer(name, span.is_some()));
        }
    }

    fn draw(&mut self, values: u64) -> u64 {
        self.host.draw(values)
    }

    fn report(&mut self, outcome: Outcome) {
        let outcome = self.host.network().unmirror(outcome);
        self.host.note(&outcome);
        self.host.tell(Happening::Report(outcome));
    }

    fn now(&mut self) -> Ticks {
        self.host.now()
    }

    fn store(&mut self, value: Stored) {
        if self.host.events().detail() >= Detail::States {
            self.host.tell(Happening::Store(format!("{value:?}")));
        }
        self.host.life_mut().store(value);
    }

    fn stored(&self) -> Option<Stored> {
        self.host.life().stored().cloned()
    }

    #[inline]
    fn wording(&self) -> Option<Wording> {
        (self.host.events().detail() >= Detail::Contents).then(|| self.host.network().wording())
    }

    fn say(&mut self, words: String) {
        self.host.tell(Happening::Say(words));
    }

    fn mark(&mut self, mark: Mark) {
        self.host.tell(Happening::Mark(mark));
    }

    fn breach(&mut self, breach: Breach) {
        self.breach = Some(Box::new(breach));
    }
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
    let words = format!("sent on port {}, but has {degree} ports", port.index());
    // Where nothing unwinds, only the hook of a panic can pass the words on.
    if cfg!(panic = "abort") {
        panic!("a node {words}");
    }
    resume_unwind(Box::new(words))
}
