//! An algorithm made of closures, for testing what drives and watches algorithms.

use hustings::protocol::{
    Algorithm, Bound, Context, Facts, Message, Neighbours, NodeId, Port, Protocol, Spec,
};

/// The only message, with a number of the script's choosing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ping(pub(crate) u64);

impl Message for Ping {
    fn kind(&self) -> &'static str {
        "ping"
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cue {
    Start,
    Ping(Port, u64),
    Timeout,
    Timer(&'static str),
    Recover,
}

/// A node that has only its id and its neighbours' to go on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons, reason = "all nodes share one script")]
pub(crate) struct Actor {
    pub(crate) id: u64,
    neighbours: Vec<NodeId>,
    script: Script,
}

impl Actor {
    /// The port to the node with this id, if they are neighbours.
    pub(crate) fn port_to(&self, id: u64) -> Option<Port> {
        self.neighbours.iter().position(|&neighbour| neighbour == NodeId(id)).map(Port::new)
    }
}

type Script = fn(&Actor, Cue, &mut Context<'_, Ping>);

impl Protocol for Actor {
    type Message = Ping;

    fn start(&mut self, cx: &mut Context<'_, Ping>) {
        (self.script)(self, Cue::Start, cx);
    }

    fn receive(&mut self, port: Port, Ping(number): Ping, cx: &mut Context<'_, Ping>) {
        (self.script)(self, Cue::Ping(port, number), cx);
    }

    fn timeout(&mut self, cx: &mut Context<'_, Ping>) {
        (self.script)(self, Cue::Timeout, cx);
    }

    fn named_timeout(&mut self, name: &'static str, cx: &mut Context<'_, Ping>) {
        (self.script)(self, Cue::Timer(name), cx);
    }

    fn recover(&mut self, cx: &mut Context<'_, Ping>) {
        (self.script)(self, Cue::Recover, cx);
    }
}

#[derive(Clone)]
pub(crate) struct Scripted {
    spec: Spec,
    script: Script,
    bounds: Vec<Bound>,
}

impl Scripted {
    pub(crate) fn new(spec: Spec, script: Script) -> Self {
        Self { spec, script, bounds: Vec::new() }
    }

    pub(crate) fn bound(mut self, bound: Bound) -> Self {
        self.bounds.push(bound);
        self
    }
}

impl Algorithm for Scripted {
    type Knows = (NodeId, Neighbours);
    type Node = Actor;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn node(&self, (NodeId(id), Neighbours(neighbours)): Self::Knows) -> Actor {
        assert_ne!(id, 666, "no such node may be made");
        Actor { id, neighbours, script: self.script }
    }

    fn bounds(&self, _: &Facts) -> Vec<Bound> {
        self.bounds.clone()
    }
}
