//! All of a simulated run but its machines.

use std::sync::Arc;
use std::vec;

use hustings_core::{
    Detail, Driver, Ending, Happening, Mark, Message, Outcome, Port, Protocol, Purpose, Random,
    Tally, Ticks, Wording, mix,
};
use hustings_topology::Network;

use super::layout::{Layout, Warm};
use super::queue::{Due, Queue};
use crate::step::{Input, Stage, step};
use crate::transit::Transit;
use crate::witness::Witness;
use crate::{Plan, Record};

const PROGRESS_EVERY: u64 = 1 << 16;

pub(super) struct World<M> {
    network: Arc<Network>,
    seed: u64,
    starts_when_reached: bool,
    budget: u64,
    capacity: usize,
    witness: Witness,
    transit: Transit,
    /// The nodes that start at time zero. They are often all, and would swell the agenda.
    openers: vec::IntoIter<u32>,
    /// Keyed by twice the time, plus one for a timeout, so that messages come first.
    agenda: Queue<Input<M>>,
    now: Ticks,
    /// The node whose turn it is.
    node: usize,
    layout: Layout,
    /// The nodes' own random streams, made at the first draw.
    streams: Vec<Random>,
    /// Messages and timeouts so far.
    spent: u64,
    tally: Tally,
    digest: Digest,
    ending: Option<Ending>,
}

impl<M: Message> World<M> {
    pub(super) fn new(plan: Plan) -> Self {
        let (least, most) = plan.delay.sampler().usual_range();
        let mut agenda = Queue::new(least << 1..most << 1);
        for &(time, node) in &plan.crashes {
            agenda.push(time.0 << 1, node as u32, || Input::Crash);
        }
        let mut openers = Vec::new();
        for &(time, node) in plan.starts.iter() {
            // A crash at time zero comes before any start.
            if time == Ticks(0) && plan.crashes.is_empty() {
                openers.push(node as u32);
            } else {
                agenda.push(time.0 << 1, node as u32, || Input::Start);
            }
        }
        Self {
            seed: plan.seed,
            starts_when_reached: plan.starts_when_reached,
            budget: plan.budget,
            capacity: plan.capacity,
            witness: Witness::new(&plan),
            transit: Transit::new(&plan),
            openers: openers.into_iter(),
            agenda,
            now: Ticks(0),
            node: 0,
            layout: Layout::new(&plan.network),
            streams: Vec::new(),
            spent: 0,
            tally: Tally::default(),
            digest: Digest(0),
            ending: None,
            network: plan.network,
        }
    }

    /// Moves the clock on to the next input that has an effect, or ends the run.
    #[inline(always)]
    pub(super) fn advance(&mut self, engine: &(impl Warm + ?Sized)) -> Option<(usize, Input<M>)> {
        if self.spent > self.budget {
            self.ending.get_or_insert(Ending::OutOfBudget(self.budget));
        }
        while self.ending.is_none() {
            let Due { key, node, item: input } = match self.openers.next() {
                Some(node) => Due { key: 0, node, item: Input::Start },
                None => self.agenda.pop()?,
            };
            let node = node as usize;
            self.layout.look_ahead(&self.agenda, engine);
            if self.layout.status(node).admit(&input, self.starts_when_reached) {
                (self.now, self.node) = (Ticks(key >> 1), node);
                match input {
                    Input::Message(..) => self.tally.last_delivery = self.now,
                    Input::Timeout(_) => self.charge(),
                    Input::Start | Input::Crash => self.digest.add(self.now, node, 0),
                }
                return Some((node, input));
            }
        }
        None
    }

    /// Has the node that `advance` named handle its input.
    #[inline]
    pub(super) fn step(&mut self, machine: &mut impl Protocol<Message = M>, input: Input<M>) {
        if let Err(ending) = step(machine, input, self) {
            self.ending = Some(ending);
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
        self.ending = self.ending.take().or(self.witness.progress(self.spent));
        if self.agenda.len() > self.capacity {
            self.ending.get_or_insert(Ending::Flooded(self.capacity));
        }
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

impl<M: Message> Driver<M> for World<M> {
    fn degree(&self) -> usize {
        self.layout.degree(self.node)
    }

    #[inline]
    fn send(&mut self, port: Port, message: M) {
        let (slot, outlet) = self.layout.outlet(self.node, port);
        let (far_node, far_port) = (outlet.far_node, outlet.far_port);
        let arrival = self.transit.arrival(self.now, &mut outlet.lane);
        let kind = self.tally.by_kind.add(message.kind(), 1);
        self.layout.status(self.node).traffic.sent += 1;
        self.charge();
        self.tell_of(Happening::Send, port, &message);

        let Some(arrival) = arrival else {
            return self.tell_of(Happening::Lose, port, &message);
        };
        self.digest.add(arrival, slot, kind as u64 + 1);
        let input = || Input::Message(far_port, message);
        self.agenda.push(arrival.0 << 1, far_node, input);
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        let number = self.layout.status(self.node).next_timer();
        if let Some(expiry) = span.and_then(|span| self.transit.expiry(self.now, span)) {
            self.agenda.push(expiry.0 << 1 | 1, self.node as u32, || Input::Timeout(number));
        }
    }

    fn draw(&mut self, values: u64) -> u64 {
        if self.streams.is_empty() {
            let stream = |node| Random::new(self.seed, Purpose::Node, node as u64);
            self.streams = (0..self.network.nodes()).map(stream).collect();
        }
        self.streams[self.node].below(values)
    }

    fn report(&mut self, outcome: Outcome) {
        let outcome = self.network.unmirror(outcome);
        let leader = if let Outcome::Leader(id) = outcome { id.0 } else { 0 };
        self.digest.add(self.now, self.node, !leader);
        self.tell(Happening::Report(outcome));
    }

    #[inline]
    fn wording(&self) -> Option<Wording> {
        (self.witness.detail() >= Detail::Contents).then(|| self.network.wording())
    }

    fn say(&mut self, words: String) {
        self.tell(Happening::Say(words));
    }

    fn mark(&mut self, mark: Mark) {
        self.tell(Happening::Mark(mark));
    }
}

impl<M: Message> Stage<M> for World<M> {
    fn node(&self) -> usize {
        self.node
    }

    fn now(&self) -> Ticks {
        self.now
    }

    fn witness(&self) -> &Witness {
        &self.witness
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
