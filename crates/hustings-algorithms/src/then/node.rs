//! A node that runs two stages.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};

use hustings_core::{
    Algorithm, Context, Driver, Gist, Knowledge, Mark, Name, NodeId, Outcome, Port, Protocol,
    Ticks, Wording, driver_of,
};

use super::Handover;

/// What the nodes of a [`Then`](super::Then) send. Each message is tallied as its own stage would have it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message<M, N> {
    /// A message of the first stage.
    First(M),
    /// A message of the second.
    Second(N),
}

impl<M: hustings_core::Message, N: hustings_core::Message> hustings_core::Message
    for Message<M, N>
{
    fn kind(&self) -> &'static str {
        match self {
            Self::First(message) => message.kind(),
            Self::Second(message) => message.kind(),
        }
    }

    fn gist(&self) -> Option<Gist> {
        match self {
            Self::First(message) => message.gist(),
            Self::Second(message) => message.gist(),
        }
    }
}

type Sent<A> = <<A as Algorithm>::Node as Protocol>::Message;
type Cx<'a, 'b, A, B> = &'a mut Context<'b, Message<Sent<A>, Sent<B>>>;

/// The two algorithms, and how the first leads to the second.
#[derive(Clone)]
pub(super) struct Stages<A: Algorithm, B: Algorithm, K> {
    pub(super) first: A,
    pub(super) second: B,
    pub(super) handover: Handover,
    /// What the second stage knows, from what the node was told and the name that it has taken.
    pub(super) brief: fn(K, Option<NodeId>) -> Option<B::Knows>,
    /// The ports that the second stage sees, if not all.
    pub(super) ports: fn(&A::Node) -> Option<Vec<Port>>,
}

/// One node of a [`Then`](super::Then).
#[derive(Clone)]
pub struct Node<A: Algorithm, B: Algorithm, K = <B as Algorithm>::Knows> {
    /// The same at every node and at all times, so no part of the state.
    stages: Stages<A, B, K>,
    first: A::Node,
    second: Second<B::Node, K>,
    /// The names of the timers that the first stage has ever set. Any other is the second's.
    first_timers: BTreeSet<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Second<P: Protocol, K> {
    Awaited { id: Option<NodeId>, told: K, held: Vec<(Port, P::Message)> },
    Entered(P, View),
}

/// How the second stage sees its node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct View {
    /// The real port behind each of its own, in order, if it does not see them all.
    ports: Option<Vec<Port>>,
    /// The name that it takes for an id. The collector knows of no such ids.
    name: Option<NodeId>,
}

impl<A: Algorithm, B: Algorithm, K: Knowledge> Protocol for Node<A, B, K> {
    type Message = Message<Sent<A>, Sent<B>>;

    fn start(&mut self, cx: Cx<A, B>) {
        self.in_first(cx, |first, cx| first.start(cx));
    }

    fn receive(&mut self, port: Port, message: Self::Message, cx: Cx<A, B>) {
        match (message, &mut self.second) {
            (Message::First(message), _) => {
                self.in_first(cx, |first, cx| first.receive(port, message, cx));
            }
            (Message::Second(message), Second::Awaited { held, .. }) => {
                cx.say(|_| "holds a message of the second stage until it gets there");
                held.push((port, message));
            }
            (Message::Second(message), Second::Entered(second, view)) => {
                view.run(cx, |cx| second.receive(view.inward(port), message, cx));
            }
        }
    }

    fn timeout(&mut self, cx: Cx<A, B>) {
        match &mut self.second {
            Second::Awaited { .. } => self.in_first(cx, |first, cx| first.timeout(cx)),
            Second::Entered(second, view) => view.run(cx, |cx| second.timeout(cx)),
        }
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx<A, B>) {
        match &mut self.second {
            Second::Entered(second, view) if !self.first_timers.contains(name) => {
                view.run(cx, |cx| second.named_timeout(name, cx));
            }
            _ => self.in_first(cx, |first, cx| first.named_timeout(name, cx)),
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        match &self.second {
            Second::Awaited { .. } => self.first.show(mark),
            Second::Entered(second, view) => {
                mark(Mark::Fact("runs", Some(Gist::Words("the second stage"))));
                second.show(&mut |inner| mark(with_real_ports(inner, view.ports.as_deref())));
            }
        }
    }
}

impl<A: Algorithm, B: Algorithm, K: Knowledge> Node<A, B, K> {
    pub(super) fn new(stages: Stages<A, B, K>, knows: A::Knows, told: K) -> Self {
        let second = Second::Awaited { id: knows.id(), told, held: Vec::new() };
        Self { first: stages.first.node(knows), second, stages, first_timers: BTreeSet::new() }
    }

    fn in_first(
        &mut self,
        cx: Cx<A, B>,
        handle: impl FnOnce(&mut A::Node, &mut Context<'_, Sent<A>>),
    ) {
        let mut results = Vec::new();
        let mut stage = Stage {
            outer: driver_of(cx),
            wrap: Message::First,
            ports: None,
            named_timers: Some(&mut self.first_timers),
            has_timer: matches!(self.second, Second::Awaited { .. }),
            translate: |outcome: Outcome| {
                let is_decision =
                    matches!(outcome, Outcome::Leader(_) | Outcome::Lead | Outcome::Follow);
                if is_decision || matches!(outcome, Outcome::Named(_)) {
                    results.push(outcome.clone());
                }
                (!is_decision).then_some(outcome)
            },
        };
        handle(&mut self.first, &mut Context::new(&mut stage));
        for result in results {
            self.enter_second(&result, cx);
        }
    }

    /// Enters the second stage, if this is the `result` that it awaits.
    fn enter_second(&mut self, result: &Outcome, cx: Cx<A, B>) {
        let Second::Awaited { id, told, held } = &mut self.second else { return };
        let (starts, name) = match (self.stages.handover, result) {
            (Handover::Names, &Outcome::Named(Name::Number(name))) => (true, Some(NodeId(name))),
            (Handover::Names, _) | (_, Outcome::Named(_)) => return,
            (Handover::Leader, &Outcome::Leader(leader)) => (Some(leader) == *id, None),
            (Handover::Leader, _) => (*result == Outcome::Lead, None),
            (Handover::Tree, _) => (true, None),
        };
        let Some(knows) = (self.stages.brief)(told.clone(), name) else { return };
        let mut second = self.stages.second.node(knows);
        let mut view = View { ports: (self.stages.ports)(&self.first), name };
        view.ports.iter_mut().for_each(|ports| ports.sort_unstable());

        cx.say(|_| "enters the second stage");
        cx.cancel_timer();
        view.run(cx, |cx| {
            if starts {
                second.start(cx);
            }
            for (port, message) in held.drain(..) {
                second.receive(view.inward(port), message, cx);
            }
        });
        self.second = Second::Entered(second, view);
    }

    fn state(&self) -> impl Eq + Hash {
        (&self.first, &self.second, &self.first_timers)
    }
}

impl View {
    fn run<M, N>(
        &self,
        cx: &mut Context<'_, Message<M, N>>,
        handle: impl FnOnce(&mut Context<'_, N>),
    ) {
        handle(&mut Context::new(&mut Stage {
            outer: driver_of(cx),
            wrap: Message::Second,
            ports: self.ports.as_deref(),
            has_timer: true,
            named_timers: None,
            translate: |outcome| match (outcome, self.name) {
                (Outcome::Leader(leader), Some(name)) if leader == name => Some(Outcome::Lead),
                (Outcome::Leader(_), Some(_)) => Some(Outcome::Follow),
                (outcome, _) => Some(outcome),
            },
        }));
    }

    fn inward(&self, real: Port) -> Port {
        let Some(ports) = &self.ports else { return real };
        Port::new(ports.binary_search(&real).expect("both ends agree that a link is in the tree"))
    }
}

/// Carries out the effects of one stage.
struct Stage<'a, M, W, T> {
    outer: &'a mut dyn Driver<M>,
    wrap: W,
    ports: Option<&'a [Port]>,
    /// The unnamed timer passes to the second stage for good.
    has_timer: bool,
    /// Where the first stage notes the names of its timers.
    named_timers: Option<&'a mut BTreeSet<&'static str>>,
    translate: T,
}

impl<M, W, T> Stage<'_, M, W, T> {
    fn outward(&self, port: Port) -> Port {
        self.ports.map_or(port, |ports| ports[port.index()])
    }
}

impl<M, N, W: Fn(N) -> M, T: FnMut(Outcome) -> Option<Outcome>> Driver<N> for Stage<'_, M, W, T> {
    fn degree(&self) -> usize {
        self.ports.map_or_else(|| self.outer.degree(), <[Port]>::len)
    }

    fn send(&mut self, port: Port, message: N) {
        self.outer.send(self.outward(port), (self.wrap)(message));
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        if self.has_timer {
            self.outer.set_timer(span);
        }
    }

    fn set_named_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        self.named_timers.iter_mut().for_each(|names| _ = names.insert(name));
        self.outer.set_named_timer(name, span);
    }

    fn now(&mut self) -> Ticks {
        self.outer.now()
    }

    fn draw(&mut self, values: u64) -> u64 {
        self.outer.draw(values)
    }

    fn report(&mut self, outcome: Outcome) {
        match (self.translate)(outcome) {
            Some(Outcome::Parent(Some(port))) => {
                self.outer.report(Outcome::Parent(Some(self.outward(port))));
            }
            Some(outcome) => self.outer.report(outcome),
            None => {}
        }
    }

    fn wording(&self) -> Option<Wording> {
        self.outer.wording()
    }

    fn say(&mut self, words: String) {
        self.outer.say(words);
    }

    fn mark(&mut self, mark: Mark) {
        self.outer.mark(with_real_ports(mark, self.ports));
    }
}

/// The `mark` of a stage that sees only these `ports`, if not all.
fn with_real_ports(mark: Mark, ports: Option<&[Port]>) -> Mark {
    let real = |port: Port| ports.map_or(port, |ports| ports[port.index()]);
    match mark {
        Mark::Parent(port) => Mark::Parent(port.map(real)),
        Mark::Link(port, state) => Mark::Link(real(port), state),
        Mark::Fact(name, Some(Gist::Neighbour(port))) => {
            Mark::Fact(name, Some(Gist::Neighbour(real(port))))
        }
        Mark::Holds(port, thing) => Mark::Holds(real(port), thing),
        Mark::Lacks(port, thing) => Mark::Lacks(real(port), thing),
        other => other,
    }
}

impl<A: Algorithm, B: Algorithm, K: Knowledge> PartialEq for Node<A, B, K> {
    fn eq(&self, other: &Self) -> bool {
        self.state() == other.state()
    }
}

impl<A: Algorithm, B: Algorithm, K: Knowledge> Eq for Node<A, B, K> {}

impl<A: Algorithm, B: Algorithm, K: Knowledge> Hash for Node<A, B, K> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state().hash(hasher);
    }
}

impl<A: Algorithm, B: Algorithm, K: Knowledge> fmt::Debug for Node<A, B, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("first", &self.first).field("second", &self.second).finish()
    }
}
