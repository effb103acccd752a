//! A node's task on the real clock.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hustings_core::{
    Detail, Driver, Ending, Happening, KindCounts, Mark, Message, Outcome, Port, Protocol, Purpose,
    Random, Ticks, Wording,
};
use hustings_topology::End;

use super::{Errand, Shared};
use crate::crew::Badge;
use crate::inbox::{self, Inboxes, Receiver};
use crate::step::{Input, Stage, Status, route, step};
use crate::witness::{Witness, lock};

/// A node charges the shared budget once for this many messages, so that threads rarely contend.
const CHARGE_EVERY: u64 = 16;
const PROGRESS_EVERY: u64 = 1 << 10;

/// What a node's task keeps between steps, beside its machine.
struct Node<M> {
    index: usize,
    shared: Arc<Shared<M>>,
    status: Status,
    by_kind: KindCounts,
    stream: Option<Box<Random>>,
    _badge: Badge,
}

pub(super) fn serve<P: Protocol>(
    index: usize,
    machine: P,
    shared: Arc<Shared<P::Message>>,
    _badge: Badge,
) -> impl Future<Output = ()> {
    let (status, by_kind) = Default::default();
    inbox::serve((Node { index, shared, status, by_kind, stream: None, _badge }, machine))
}

impl<P: Protocol> Receiver for (Node<P::Message>, P) {
    type Item = Input<P::Message>;

    fn inbox(&self) -> (&Inboxes<Self::Item>, usize) {
        (&self.0.shared.inboxes, self.0.index)
    }

    #[inline]
    fn receive(&mut self, input: Self::Item) {
        let (node, machine) = self;
        if !node.shared.is_over() {
            node.handle(machine, input);
        }
    }
}

/// A node hands in its counts as its task ends, and only then gives up its badge.
impl<M> Drop for Node<M> {
    fn drop(&mut self) {
        let mut tally = lock(&self.shared.tally);
        tally.by_node[self.index] = self.status.traffic;
        for (kind, count) in self.by_kind.iter() {
            tally.by_kind.add(kind, count);
        }
    }
}

impl<M: Message> Node<M> {
    #[inline]
    fn handle(&mut self, machine: &mut impl Protocol<Message = M>, input: Input<M>) {
        if !self.status.admit(&input, self.shared.starts_when_reached) {
            return self.shared.settle_pending();
        }
        if matches!(input, Input::Timeout(_)) {
            self.charge(1);
        }
        let mut turn = Turn { node: self, held: None };
        match (step(machine, input, &mut turn), turn.held) {
            (Err(ending), _) => self.shared.end(ending),
            (Ok(()), Some((to, message))) => self.post(to, message),
            (Ok(()), None) => self.shared.settle_pending(),
        }
    }

    #[inline]
    fn post(&self, to: End, message: M) {
        self.shared.post(to.node(), Input::Message(to.port(), message));
    }

    fn charge(&self, steps: u64) {
        let shared = &self.shared;
        let spent = shared.spent.fetch_add(steps, Ordering::Relaxed) + steps;
        if spent > shared.budget {
            shared.end(Ending::OutOfBudget(shared.budget));
        } else if spent % PROGRESS_EVERY < steps {
            if let Some(ending) = shared.witness.progress(spent) {
                shared.end(ending);
            }
            if shared.pending.load(Ordering::Relaxed) > shared.capacity {
                shared.end(Ending::Flooded(shared.capacity));
            }
        }
    }

    fn send_errand(&self, errand: Errand<M>) {
        self.shared.add_pending();
        // The courier leaves only once the run is over.
        let _ = self.shared.courier.send(Some(errand));
    }
}

/// A node in the middle of a step.
struct Turn<'a, M> {
    node: &'a mut Node<M>,
    /// The last message sent so far. It is posted when the step ends, and takes the place of the
    /// input among the pending, so that merely forwarding a message touches no shared counter.
    held: Option<(End, M)>,
}

impl<M: Message> Driver<M> for Turn<'_, M> {
    fn degree(&self) -> usize {
        self.node.shared.network.degree(self.node.index)
    }

    #[inline]
    fn send(&mut self, port: Port, message: M) {
        let (slot, to) = route(&self.node.shared.network, self.node.index, port);
        self.tell_of(Happening::Send, port, &message);
        let node = &mut *self.node;
        let used = &node.shared.used_ports[slot];
        if !used.load(Ordering::Relaxed) {
            used.store(true, Ordering::Relaxed);
        }
        node.by_kind.add(message.kind(), 1);
        node.status.traffic.sent += 1;
        if node.status.traffic.sent.is_multiple_of(CHARGE_EVERY) {
            node.charge(CHARGE_EVERY);
        }
        if !node.shared.direct {
            node.send_errand(Errand::Carry { from: End::new(node.index, port), message });
        } else if let Some((to, earlier)) = self.held.replace((to, message)) {
            node.shared.add_pending();
            node.post(to, earlier);
        }
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        let number = self.node.status.next_timer();
        self.node.send_errand(Errand::SetTimer { node: self.node.index, number, span });
    }

    fn draw(&mut self, values: u64) -> u64 {
        let Node { index, shared, stream, .. } = &mut *self.node;
        let begin = || Box::new(Random::new(shared.seed, Purpose::Node, *index as u64));
        stream.get_or_insert_with(begin).below(values)
    }

    fn report(&mut self, outcome: Outcome) {
        self.tell(Happening::Report(self.node.shared.network.unmirror(outcome)));
    }

    #[inline]
    fn wording(&self) -> Option<Wording> {
        (self.witness().detail() >= Detail::Contents).then(|| self.node.shared.network.wording())
    }

    fn say(&mut self, words: String) {
        self.tell(Happening::Say(words));
    }

    fn mark(&mut self, mark: Mark) {
        self.tell(Happening::Mark(mark));
    }
}

impl<M: Message> Stage<M> for Turn<'_, M> {
    fn node(&self) -> usize {
        self.node.index
    }

    fn now(&self) -> Ticks {
        self.node.shared.now()
    }

    fn witness(&self) -> &Witness {
        &self.node.shared.witness
    }
}
