//! A node's task on the real clock.

use std::cell::OnceCell;
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hustings_core::{
    Happening, Input, KindCounts, Life, Message, Port, Protocol, Purpose, Random, Ticks, Traffic,
};
use hustings_topology::{End, Network};

use super::shared::{Mail, Request, Shared};
use crate::NodeFault;
use crate::events::{EventSink, lock};
use crate::gate::{Admission, Arrival, Gate};
use crate::step::{Host, route, step};
use crate::task::Node;

/// A node charges the shared budget once for this many messages, so that threads rarely contend.
const CHARGE_EVERY: u64 = 16;

pub(super) struct Runner<P: Protocol> {
    machine: P,
    first_state: Option<Box<P>>,
    state: State<P::Message>,
}

/// What a node's task keeps between steps, beside its machine.
struct State<M> {
    index: usize,
    shared: Arc<Shared<M>>,
    gate: Gate<M>,
    traffic: Traffic,
    by_kind: KindCounts,
    stream: Option<Box<Random>>,
}

impl<P: Protocol> Runner<P> {
    pub(super) fn new(
        index: usize,
        machine: P,
        first_state: Option<Box<P>>,
        shared: Arc<Shared<P::Message>>,
    ) -> Self {
        let (traffic, by_kind, stream) = Default::default();
        let state = State { index, shared, gate: Gate::new(), traffic, by_kind, stream };
        Self { machine, first_state, state }
    }

    #[inline]
    fn step(&mut self, input: Input<P::Message>, emptied: Mail<P::Message>) {
        match input {
            Input::Message(..) => self.state.traffic.received += 1,
            Input::Timeout(_) => self.state.shared.charge(1),
            Input::Crash => {
                self.state.shared.request(Request::StopTimers { node: self.state.index });
            }
            _ => {}
        }
        let mut turn = Turn::new(&mut self.state);
        let stepped = step(&mut self.machine, self.first_state.as_deref(), input, &mut turn);
        let shared = &turn.state.shared;
        match (stepped, turn.last_sent) {
            (Err(ending), _) => shared.end(ending),
            (Ok(()), Some((to, message))) => {
                let mut mail = emptied.unwrap_or_else(|| Box::new(Arrival::Start));
                *mail = Arrival::Message(to.port(), message);
                shared.post_mail(to.node(), Some(mail));
            }
            (Ok(()), None) => shared.settle_pending(),
        }
    }

    fn admit(&mut self, mut mail: Mail<P::Message>) {
        let arrival =
            mail.as_deref_mut().map_or(Arrival::Start, |it| mem::replace(it, Arrival::Start));
        let state = &mut self.state;
        let is_crash = matches!(arrival, Arrival::Fault(NodeFault::Crash));
        match state.gate.admit(arrival, state.shared.starts_when_reached) {
            Admission::Step(input) => return self.step(input, mail),
            Admission::Held => return,
            Admission::Ignored => {}
            Admission::Dropped(port, message) => {
                Turn::new(state).tell_of(Happening::Drop, port, &message);
            }
            Admission::Paused => Turn::new(state).tell(Happening::Pause),
            Admission::Resumed(missed) => {
                Turn::new(state).tell(Happening::Resume);
                missed.into_iter().for_each(|arrival| _ = self.handle(Some(Box::new(arrival))));
                // A crash that ends a pause is among those, and has been settled with them.
                if is_crash {
                    return;
                }
            }
        }
        self.state.shared.settle_pending();
    }
}

impl<P: Protocol> Node for Runner<P> {
    type Mail = Mail<P::Message>;

    fn handle(&mut self, mail: Self::Mail) -> ControlFlow<()> {
        if self.state.shared.is_over() {
            return ControlFlow::Break(());
        }
        self.admit(mail);
        ControlFlow::Continue(())
    }
}

/// A node hands in its counts as its task ends.
impl<M> Drop for State<M> {
    fn drop(&mut self) {
        // A panic or the runtime has ended the task.
        if !self.shared.is_over() {
            self.shared.abandon();
        }
        let mut tally = lock(&self.shared.tally);
        tally.by_node[self.index] = self.traffic;
        for (kind, count) in self.by_kind.iter() {
            tally.by_kind.add(kind, count);
        }
    }
}

/// A node in the middle of a step.
struct Turn<'a, M> {
    state: &'a mut State<M>,
    /// The clock is read at most once in a step, and in most steps never.
    now: OnceCell<Ticks>,
    /// The last message sent so far. It is posted when the step ends, and takes the place of the
    /// input among the pending, so that merely forwarding a message touches no shared counter.
    last_sent: Option<(End, M)>,
}

impl<'a, M: Message> Turn<'a, M> {
    fn new(state: &'a mut State<M>) -> Self {
        Self { state, now: OnceCell::new(), last_sent: None }
    }

    #[inline(never)]
    fn send_later(&self, port: Port, (slot, to): (usize, End), message: M) {
        let (shared, ends) = (&self.state.shared, [self.node(), to.node()]);
        let (first, second) = {
            let (transit, lanes) = &mut *lock(&shared.transit);
            let first = transit.arrival(self.now(), ends, &mut lanes[slot]);
            let twice = first.is_some() && transit.duplicates(self.now());
            (first, twice.then(|| transit.arrival(self.now(), ends, &mut lanes[slot])).flatten())
        };
        let deliver = |due, message| {
            let arrival = Arrival::Message(to.port(), message);
            shared.request(Request::Deliver { due, node: to.node(), arrival });
        };
        let Some(first) = first else { return self.tell_of(Happening::Lose, port, &message) };
        if let Some(second) = second {
            self.tell_of(Happening::Duplicate, port, &message);
            deliver(second, message.clone());
        }
        deliver(first, message);
    }
}

impl<M: Message> Host<M> for Turn<'_, M> {
    type Timer = u32;

    fn node(&self) -> usize {
        self.state.index
    }

    fn now(&self) -> Ticks {
        *self.now.get_or_init(|| self.state.shared.now())
    }

    fn network(&self) -> &Network {
        &self.state.shared.network
    }

    fn events(&self) -> &EventSink {
        &self.state.shared.events
    }

    fn life(&self) -> &Life<u32> {
        &self.state.gate.life
    }

    fn life_mut(&mut self) -> &mut Life<u32> {
        &mut self.state.gate.life
    }

    #[inline]
    fn send(&mut self, port: Port, message: M) {
        let (slot, to) = route(self.network(), self.node(), port);
        self.tell_of(Happening::Send, port, &message);
        let State { shared, traffic, by_kind, .. } = &mut *self.state;
        let used = &shared.used_ports[slot];
        if !used.load(Ordering::Relaxed) {
            used.store(true, Ordering::Relaxed);
        }
        by_kind.add(message.kind(), 1);
        traffic.sent += 1;
        if traffic.sent.is_multiple_of(CHARGE_EVERY) {
            shared.charge(CHARGE_EVERY);
        }
        if !shared.direct {
            self.send_later(port, (slot, to), message);
        } else if let Some((to, earlier)) = self.last_sent.replace((to, message)) {
            shared.add_pending();
            shared.post(to.node(), Arrival::Message(to.port(), earlier));
        }
    }

    fn set_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        let due = span.and_then(|span| lock(&self.state.shared.transit).0.expiry(self.now(), span));
        let number = self.state.gate.set_timer(name, due.is_some());
        self.state.shared.request(Request::SetTimer { due, node: self.node(), name, number });
    }

    fn draw(&mut self, values: u64) -> u64 {
        let State { index, shared, stream, .. } = &mut *self.state;
        let begin = || Box::new(Random::new(shared.seed, Purpose::Node, *index as u64));
        stream.get_or_insert_with(begin).below(values)
    }
}
