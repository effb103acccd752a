//! All of a simulated run but its machines.

use std::sync::Arc;
use std::vec;

use hustings_core::{
    Detail, Ending, Happening, Input, Life, Message, Outcome, Packet, Port, Protocol, Purpose,
    Random, Tally, Ticks, mix,
};
use hustings_topology::Network;

use super::layout::Layout;
use super::messages::{Handle, Messages, Slab};
use super::queue::{Due, Queue};
use crate::events::EventSink;
use crate::gate::{Admission, Arrival, Gate};
use crate::step::{Host, step};
use crate::transit::Transit;
use crate::{Plan, Record};

const PROGRESS_EVERY: u64 = 1 << 16;

pub(super) struct Simulation {
    network: Arc<Network>,
    seed: u64,
    starts_when_reached: bool,
    until: Ticks,
    budget: u64,
    capacity: usize,
    events: EventSink,
    transit: Transit,
    messages: Box<dyn Messages>,
    /// The nodes that start at time zero. They are often all, and would swell the agenda.
    openers: vec::IntoIter<u32>,
    /// Keyed by twice the time, plus one for a timeout, so that messages come first.
    agenda: Queue<Arrival<Handle>>,
    /// What the node whose pause has just ended has missed.
    missed: vec::IntoIter<Arrival<Handle>>,
    now: Ticks,
    /// The node whose turn it is.
    node: usize,
    layout: Layout,
    gates: Vec<Gate<Handle>>,
    /// With no late start and no fault of a node, every message is admitted and changes no gate.
    /// Leaving the gates alone then saves a large run a cache miss for each message.
    gates_are_open: bool,
    /// The nodes' own random streams, made at the first draw.
    streams: Vec<Random>,
    /// Messages and timeouts so far.
    spent: u64,
    tally: Tally,
    digest: Digest,
    ending: Option<Ending>,
}

impl Simulation {
    /// A simulation for machines that send `M`.
    pub(super) fn of<M: Message>(plan: Plan) -> Self {
        Self::new(plan, Box::new(Slab::<M>::new()))
    }

    fn new(plan: Plan, messages: Box<dyn Messages>) -> Self {
        let (least, most) = plan.delay.sampler().usual_range();
        let mut agenda = Queue::new(least << 1..most << 1);
        for &(time, node, fault) in &plan.faults.nodes {
            agenda.push(time.0 << 1, node as u32, || Arrival::Fault(fault));
        }
        let mut openers = Vec::new();
        for &(time, node) in plan.starts.iter() {
            // A fault at time zero comes before any start.
            if time == Ticks(0) && plan.faults.nodes.is_empty() {
                openers.push(node as u32);
            } else {
                agenda.push(time.0 << 1, node as u32, || Arrival::Start);
            }
        }
        Self {
            seed: plan.seed,
            starts_when_reached: plan.starts_when_reached,
            until: plan.until.unwrap_or(Ticks::HORIZON),
            budget: plan.budget,
            capacity: plan.capacity,
            events: EventSink::new(&plan),
            transit: Transit::new(&plan),
            messages,
            gates_are_open: agenda.len() == 0,
            openers: openers.into_iter(),
            agenda,
            missed: Vec::new().into_iter(),
            now: Ticks(0),
            node: 0,
            layout: Layout::new(&plan.network),
            gates: (0..plan.network.nodes()).map(|_| Gate::new()).collect(),
            streams: Vec::new(),
            spent: 0,
            tally: Tally::default(),
            digest: Digest(0),
            ending: None,
            network: plan.network,
        }
    }

    /// Moves the clock on to the next input that has an effect, or ends the run. `prefetch` is told
    /// of each node that will step soon.
    pub(super) fn advance(&mut self, prefetch: &dyn Fn(usize)) -> Option<(usize, Input<Handle>)> {
        if self.spent > self.budget {
            self.ending.get_or_insert(Ending::OutOfBudget(self.budget));
        }
        while self.ending.is_none() {
            let (time, node, arrival) = if let Some(node) = self.openers.next() {
                (Ticks(0), node as usize, Arrival::Start)
            } else if let Some(arrival) = self.missed.next() {
                (self.now, self.node, arrival)
            } else {
                let Due { key, node, item } = self.agenda.pop()?;
                (Ticks(key >> 1), node as usize, item)
            };
            self.layout.look_ahead(&self.agenda, &*self.messages, prefetch);
            let input = match arrival {
                Arrival::Message(port, message) if self.gates_are_open && time <= self.until => {
                    Input::Message(port, message)
                }
                arrival => match self.admit(time, node, arrival) {
                    Some(input) => input,
                    None => continue,
                },
            };
            (self.now, self.node) = (time, node);
            match input {
                Input::Message(..) => {
                    self.layout.traffic(node).received += 1;
                    self.tally.last_delivery = time;
                }
                Input::Timeout(_) => self.charge(),
                Input::Start | Input::Crash | Input::Restart => self.digest.add(time, node, 0),
            }
            return Some((node, input));
        }
        None
    }

    #[inline(never)]
    fn admit(
        &mut self,
        time: Ticks,
        node: usize,
        arrival: Arrival<Handle>,
    ) -> Option<Input<Handle>> {
        if time > self.until {
            if self.gates[node].awaits(&arrival) {
                (self.now, self.ending) = (self.until, Some(Ending::TimeUp));
            }
            return None;
        }
        match self.gates[node].admit(arrival, self.starts_when_reached) {
            Admission::Step(input) => return Some(input),
            Admission::Ignored | Admission::Held => {}
            Admission::Dropped(port, message) => {
                self.tell_in_flight((time, node), Happening::Drop, port, message);
                self.messages.discard(message);
            }
            Admission::Paused => self.events.tell(time, node, Happening::Pause),
            Admission::Resumed(missed) => {
                (self.now, self.node, self.missed) = (time, node, missed.into_iter());
                self.events.tell(time, node, Happening::Resume);
            }
        }
        None
    }

    /// Has the node that `advance` named handle its input. Both engines call one copy of this.
    #[inline(never)]
    pub(super) fn step<P: Protocol>(
        &mut self,
        machine: &mut P,
        first: Option<&P>,
        input: Input<Handle>,
    ) {
        let input = match input {
            Input::Message(port, message) => {
                Input::Message(port, self.messages.typed().remove(message))
            }
            Input::Start => Input::Start,
            Input::Timeout(name) => Input::Timeout(name),
            Input::Crash => Input::Crash,
            Input::Restart => Input::Restart,
        };
        if let Err(ending) = step(machine, first, input, self) {
            self.end(ending);
        }
    }

    #[cold]
    fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
    }

    #[inline]
    fn tell_in_flight(
        &self,
        (time, node): (Ticks, usize),
        what: fn(Packet) -> Happening,
        port: Port,
        message: Handle,
    ) {
        let detail = self.events.detail();
        if detail >= Detail::Traffic {
            self.events.tell(time, node, what(self.messages.describe(message, port, detail)));
        }
    }

    /// Counts a message or a timeout.
    #[inline(always)]
    fn charge(&mut self) {
        self.spent += 1;
        if self.spent.is_multiple_of(PROGRESS_EVERY) {
            self.take_stock();
        }
    }

    #[cold]
    fn take_stock(&mut self) {
        self.ending = self.ending.take().or(self.events.progress(self.spent));
        if self.agenda.len() > self.capacity {
            self.ending.get_or_insert(Ending::Flooded(self.capacity));
        }
    }

    fn post(&mut self, port: Port, kind: &'static str, message: Handle) {
        let (slot, outlet) = self.layout.outlet(self.node, port);
        let (far_node, far_port) = (outlet.far_node, outlet.far_port);
        let ends = [self.node, far_node as usize];
        let arrival = self.transit.arrival(self.now, ends, &mut outlet.lane);
        let kind = self.tally.by_kind.add(kind, 1);
        self.layout.traffic(self.node).sent += 1;
        self.charge();
        self.tell_in_flight((self.now, self.node), Happening::Send, port, message);

        let Some(arrival) = arrival else {
            self.tell_in_flight((self.now, self.node), Happening::Lose, port, message);
            return self.messages.discard(message);
        };
        self.digest.add(arrival, slot, kind as u64 + 1);
        if self.transit.duplicates(self.now) {
            self.send_again(port, message);
        }
        self.agenda.push(arrival.0 << 1, far_node, || Arrival::Message(far_port, message));
    }

    #[cold]
    fn send_again(&mut self, port: Port, message: Handle) {
        let (slot, outlet) = self.layout.outlet(self.node, port);
        let (far_node, far_port) = (outlet.far_node, outlet.far_port);
        let ends = [self.node, far_node as usize];
        if let Some(arrival) = self.transit.arrival(self.now, ends, &mut outlet.lane) {
            self.tell_in_flight((self.now, self.node), Happening::Duplicate, port, message);
            let message = self.messages.copy(message);
            self.digest.add(arrival, slot, 0);
            self.agenda.push(arrival.0 << 1, far_node, || Arrival::Message(far_port, message));
        }
    }

    fn file_timeout(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        let expiry = span.and_then(|span| self.transit.expiry(self.now, span));
        let number = self.gates[self.node].set_timer(name, expiry.is_some());
        if let Some(expiry) = expiry {
            self.agenda.push(expiry.0 << 1 | 1, self.node as u32, || Arrival::Timeout(number));
        }
    }

    /// The random stream of the node whose turn it is.
    fn stream(&mut self) -> &mut Random {
        if self.streams.is_empty() {
            let stream = |node| Random::new(self.seed, Purpose::Node, node as u64);
            self.streams = (0..self.network.nodes()).map(stream).collect();
        }
        &mut self.streams[self.node]
    }

    pub(super) fn finish(mut self) -> Record {
        let kinds = self.tally.by_kind.iter().flat_map(|(kind, _)| kind.bytes());
        let trace_hash = kinds.fold(self.digest.0, |hash, byte| mix(hash ^ u64::from(byte)));
        self.layout.count_into(&mut self.tally);
        self.tally.longest_delay = Some(self.transit.longest_delay());
        Record {
            ending: self.ending.unwrap_or(Ending::Quiescent),
            tally: self.tally,
            virtual_time: Some(self.now),
            trace_hash: Some(trace_hash),
        }
    }
}

/// This is compiled for each type of message, so it leaves the work to the methods above.
impl<M: Message> Host<M> for Simulation {
    type Timer = u32;

    fn node(&self) -> usize {
        self.node
    }

    fn now(&self) -> Ticks {
        self.now
    }

    fn network(&self) -> &Network {
        &self.network
    }

    fn events(&self) -> &EventSink {
        &self.events
    }

    fn life(&self) -> &Life<u32> {
        &self.gates[self.node].life
    }

    fn life_mut(&mut self) -> &mut Life<u32> {
        &mut self.gates[self.node].life
    }

    fn degree(&self) -> usize {
        self.layout.degree(self.node)
    }

    #[inline]
    fn send(&mut self, port: Port, message: M) {
        let (kind, message) = (message.kind(), self.messages.typed().insert(message));
        self.post(port, kind, message);
    }

    fn set_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        self.file_timeout(name, span);
    }

    fn draw(&mut self, values: u64) -> u64 {
        self.stream().below(values)
    }

    fn note(&mut self, outcome: &Outcome) {
        let leader = match *outcome {
            Outcome::Leader(leader) | Outcome::LeaderOf { leader, .. } => leader.0,
            _ => 0,
        };
        self.digest.add(self.now, self.node, !leader);
    }
}

/// A running hash of what happened. `std`'s hashers may change between releases; this may not.
struct Digest(u64);

impl Digest {
    #[inline]
    fn add(&mut self, time: Ticks, place: usize, what: u64) {
        let time = time.0 as u64 ^ (time.0 >> 64) as u64;
        self.0 = mix(self.0 ^ time).wrapping_add(place as u64 ^ what.rotate_left(32));
    }
}
