//! A real algorithm, with a hook that comes between each node and what happens to it.

use hustings::protocol::{Algorithm, Context, NodeId, Port, Protocol, Spec};

pub(super) enum Input<M> {
    Start,
    Message(Port, M),
    Timeout,
}

type Hook<P> =
    fn(&mut Victim<P>, Input<<P as Protocol>::Message>, &mut Context<'_, <P as Protocol>::Message>);

/// It makes the algorithm's promises but states no bounds, so only a promise can catch it.
#[derive(Clone)]
pub(super) struct Tampered<A: Algorithm> {
    algorithm: A,
    hook: Hook<A::Node>,
}

pub(super) fn tampered<A: Algorithm>(algorithm: A, hook: Hook<A::Node>) -> Tampered<A> {
    Tampered { algorithm, hook }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons, reason = "all nodes share one hook")]
pub(super) struct Victim<P: Protocol> {
    pub(super) id: NodeId,
    pub(super) machine: P,
    /// For the hook to remember something by.
    pub(super) flag: bool,
    hook: Hook<P>,
}

impl<P: Protocol> Victim<P> {
    /// Lets the real machine handle `input`.
    pub(super) fn pass(&mut self, input: Input<P::Message>, cx: &mut Context<'_, P::Message>) {
        match input {
            Input::Start => self.machine.start(cx),
            Input::Message(port, message) => self.machine.receive(port, message, cx),
            Input::Timeout => self.machine.timeout(cx),
        }
    }
}

impl<P: Protocol> Protocol for Victim<P> {
    type Message = P::Message;

    fn start(&mut self, cx: &mut Context<'_, P::Message>) {
        (self.hook)(self, Input::Start, cx);
    }

    fn receive(&mut self, port: Port, message: P::Message, cx: &mut Context<'_, P::Message>) {
        (self.hook)(self, Input::Message(port, message), cx);
    }

    fn timeout(&mut self, cx: &mut Context<'_, P::Message>) {
        (self.hook)(self, Input::Timeout, cx);
    }
}

impl<A: Algorithm> Algorithm for Tampered<A> {
    type Knows = (NodeId, A::Knows);
    type Node = Victim<A::Node>;

    fn spec(&self) -> Spec {
        self.algorithm.spec()
    }

    fn node(&self, (id, knows): Self::Knows) -> Self::Node {
        Victim { id, machine: self.algorithm.node(knows), flag: false, hook: self.hook }
    }
}
