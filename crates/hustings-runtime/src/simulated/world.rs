//! All of a simulated run but its machines.

use std::sync::Arc;

use hustings_core::{
    Driver, Ending, Happening, Message, Outcome, Port, Protocol, Purpose, Random, Tally, Ticks, mix,
};
use hustings_topology::Network;

use super::queue::Queue;
use crate::step::{Input, Stage, Status, route, step};
use crate::transit::Transit;
use crate::witness::Witness;
use crate::{Plan, Record};

const PROGRESS_EVERY: u64 = 1 << 16;

pub(super) struct World<M> {
    network: Arc<Network>,
    seed: u64,
    starts_when_reached: bool,
    budget: u64,
    witness: Witness,
    transit: Transit,
    /// Keyed by twice the time, plus one for a timeout, so that messages come first.
    agenda: Queue<(u32, Input<M>)>,
    now: Ticks,
    /// The node whose turn it is.
    node: usize,
    statuses: Vec<Status>,
    /// The nodes' own random streams, made at the first draw.
    streams: Vec<Random>,
    /// Messages and timeouts so far.
    spent: u64,
    longest_delay: Ticks,
    tally: Tally,
    digest: Digest,
    ending: Option<Ending>,
}

impl<M: Message> World<M> {
    pub(super) fn new(plan: Plan) -> Self {
        let mut agenda = Queue::new();
        for &(time, node) in &plan.crashes {
            agenda.push(time.0 << 1, (node as u32, Input::Crash));
        }
        for &(time, node) in &plan.starts {
            agenda.push(time.0 << 1, (node as u32, Input::Start));
        }
        Self {
            seed: plan.seed,
            starts_when_reached: plan.starts_when_reached,
            budget: plan.budget,
            witness: Witness::new(&plan),
            transit: Transit::new(&plan),
            agenda,
            now: Ticks(0),
            node: 0,
            statuses: vec![Status::default(); plan.network.nodes()],
            streams: Vec::new(),
            spent: 0,
            longest_delay: Ticks(0),
            tally: Tally { used_ports: vec![false; 2 * plan.network.edges()], ..Tally::default() },
            digest: Digest(0),
            ending: None,
            network: plan.network,
        }
    }

    /// Moves the clock on to the next input that has an effect, or ends the run.
    #[inline]
    pub(super) fn advance(&mut self) -> Option<(usize, Input<M>)> {
        if self.spent > self.budget {
            self.ending.get_or_insert(Ending::OutOfBudget(self.budget));
        }
        while self.ending.is_none() {
            let (key, (node, input)) = self.agenda.pop()?;
            let node = node as usize;
            if self.statuses[node].admit(&input, self.starts_when_reached) {
                (self.now, self.node) = (Ticks(key >> 1), node);
                match input {
                    Input::Message(..) => self.tally.last_delivery = self.now,
                    Input::Timeout(_) => self.spent += 1,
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

    pub(super) fn finish(mut self) -> Record {
        let kinds = self.tally.by_kind.iter().flat_map(|(kind, _)| kind.bytes());
        let trace_hash = kinds.fold(self.digest.0, |hash, byte| mix(hash ^ u64::from(byte)));
        self.tally.by_node = self.statuses.iter().map(|status| status.traffic).collect();
        self.tally.longest_delay = Some(self.longest_delay);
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
        self.network.degree(self.node)
    }

    #[inline]
    fn send(&mut self, port: Port, message: M) {
        let (slot, far_end) = route(&self.network, self.node, port);
        let kind = self.tally.by_kind.add(message.kind(), 1);
        self.tally.used_ports[slot] = true;
        self.statuses[self.node].traffic.sent += 1;
        self.spent += 1;
        if self.spent.is_multiple_of(PROGRESS_EVERY) {
            self.witness.progress(self.spent);
        }
        self.tell_of(Happening::Send, port, &message);

        let Some(arrival) = self.transit.arrival(self.now, slot) else {
            return self.tell_of(Happening::Lose, port, &message);
        };
        self.digest.add(arrival, slot, kind as u64 + 1);
        self.longest_delay = self.longest_delay.max(Ticks(arrival.0 - self.now.0));
        let input = Input::Message(far_end.port(), message);
        self.agenda.push(arrival.0 << 1, (far_end.node() as u32, input));
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        let number = self.statuses[self.node].next_timer();
        if let Some(expiry) = span.and_then(|span| self.transit.expiry(self.now, span)) {
            self.agenda.push(expiry.0 << 1 | 1, (self.node as u32, Input::Timeout(number)));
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
