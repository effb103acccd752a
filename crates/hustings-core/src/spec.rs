//! What an algorithm needs of a network, and what it promises in return.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Invariant, JudgeProgram, Reported};

/// An algorithm's catalogue card. Begin with [`Spec::new`]; each method sets the field of its name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spec {
    /// The name on the command line, such as `chang-roberts`.
    pub name: &'static str,
    /// Where the catalogue lists it.
    pub family: Family,
    /// The idea, in one line.
    pub summary: &'static str,
    /// A topology that it runs on, and the default one.
    pub example: &'static str,
    /// The default topology of a check, where three nodes are already too many.
    pub checked_on: Option<&'static str>,
    /// The network that it needs.
    pub shape: Shape,
    /// Whether it needs links that keep messages in order.
    pub fifo: bool,
    /// What it assumes of time.
    pub timing: Timing,
    /// Which nodes may start by themselves.
    pub starters: Starters,
    /// Whether a start signal still counts at a node that a message has reached. Normally such a
    /// node is a relay for good.
    pub starts_when_reached: bool,
    /// What the collector verifies.
    pub promises: Vec<Promise>,
    /// What it verifies besides, after every report, crash and restart.
    pub invariants: Vec<Invariant>,
    /// A program that it asks besides, whenever an output changes or a node crashes or restarts.
    #[doc(hidden)]
    pub judge: Option<Arc<dyn JudgeProgram>>,
    /// If the algorithm never ends, the time at which a run is judged by default.
    pub endless: Option<Duration>,
    /// The chance with which it may elect several leaders: zero, but for Monte Carlo algorithms.
    pub error_rate: f64,
    /// How often each node repeats its work. The default budget of a run grows with it.
    pub repeats: u32,
    /// Its message bound as a formula, announcements included.
    pub messages: &'static str,
    /// The kinds of message that have a bound, but that some runs do without. Any other such kind
    /// that a run never sends is taken to be misspelt.
    pub optional_kinds: Vec<&'static str>,
    /// Its time bound as a formula, in message delays.
    pub time: &'static str,
    /// What [`Algorithm::set`](crate::Algorithm::set) accepts.
    pub parameters: Vec<Parameter>,
}

impl Spec {
    /// An algorithm that runs on any connected network, and assumes nothing. It cannot be run until
    /// it has a promise, an invariant or a bound.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            family: Family::Other,
            summary: "",
            example: "random:16,32",
            checked_on: None,
            shape: Shape::Connected,
            fifo: false,
            timing: Timing::Asynchronous,
            starters: Starters::Any,
            starts_when_reached: false,
            promises: Vec::new(),
            invariants: Vec::new(),
            judge: None,
            endless: None,
            error_rate: 0.0,
            repeats: 1,
            messages: "",
            optional_kinds: Vec::new(),
            time: "",
            parameters: Vec::new(),
        }
    }

    /// Whether it promises anything of outputs, which a run without any keeps for want of them.
    #[doc(hidden)]
    pub fn is_about_outputs(&self) -> bool {
        self.promises.iter().any(|it| matches!(it, Promise::Agreement | Promise::Validity))
    }

    /// Sets the family.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// Sets the one-line summary.
    pub fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// Sets the example topology.
    pub fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    /// Sets the default topology of a check.
    pub fn checked_on(self, topology: &'static str) -> Self {
        Self { checked_on: Some(topology), ..self }
    }

    /// Needs a network of this shape.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Needs links that keep messages in order.
    pub fn fifo(self) -> Self {
        Self { fifo: true, ..self }
    }

    /// Assumes this of time.
    pub fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Needs these nodes to start.
    pub fn starters(self, starters: Starters) -> Self {
        Self { starters, ..self }
    }

    /// Lets a node start even after a message has reached it.
    pub fn starts_when_reached(self) -> Self {
        Self { starts_when_reached: true, ..self }
    }

    /// Adds a promise.
    pub fn promise(mut self, promise: Promise) -> Self {
        self.promises.push(promise);
        self
    }

    /// Adds an invariant, which `holds` must find true of the nodes after every report, crash and
    /// restart. They are in the network's order.
    ///
    /// ```
    /// # use hustings_core::Spec;
    /// Spec::new("mutex").invariant("at most one node has the token", |nodes| {
    ///     nodes.iter().filter(|node| node.measure("token") == Some(1)).count() <= 1
    /// });
    /// ```
    pub fn invariant(
        mut self,
        name: &'static str,
        holds: impl Fn(&[Reported<'_>]) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.invariants.push(Invariant { name, test: Arc::new(holds) });
        self
    }

    /// Says that the algorithm never ends. Every node starts, and a run is judged at this time
    /// unless it is given another.
    pub fn endless(self, judged_at: Duration) -> Self {
        Self { endless: Some(judged_at), ..self.starters(Starters::All).starts_when_reached() }
    }

    /// Allows several leaders with at most this chance.
    pub fn error_rate(self, error_rate: f64) -> Self {
        Self { error_rate, ..self }
    }

    /// Has each node repeat its work so often.
    pub fn repeats(self, repeats: u32) -> Self {
        Self { repeats, ..self }
    }

    /// Sets the formula of the message bound.
    pub fn messages(self, messages: &'static str) -> Self {
        Self { messages, ..self }
    }

    /// Adds kinds of message that have a bound, but that some runs do without.
    pub fn optional_kinds(mut self, kinds: &[&'static str]) -> Self {
        self.optional_kinds.extend(kinds);
        self
    }

    /// Sets the formula of the time bound.
    pub fn time(self, time: &'static str) -> Self {
        Self { time, ..self }
    }

    /// Adds a parameter, with the value that it has now.
    pub fn parameter(
        mut self,
        name: &'static str,
        value: impl ToString,
        help: &'static str,
    ) -> Self {
        self.parameters.push(Parameter { name, value: value.to_string(), help });
        self
    }
}

/// A setting of one algorithm.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its key.
    pub name: &'static str,
    /// Its present value.
    pub value: String,
    /// What it means and what it accepts.
    pub help: &'static str,
}

/// A section of the catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Elections on rings.
    Ring,
    /// Elections and spanning trees on trees and general graphs.
    Graph,
    /// Giving names to anonymous nodes.
    Naming,
    /// Complete and bipartite graphs, tori and hypercubes.
    Structured,
    /// Sharing resources among neighbours.
    Resource,
    /// Elections that survive crashes.
    FaultTolerant,
    /// Algorithms from outside the catalogue.
    Other,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ring => "ring",
            Self::Graph => "graph",
            Self::Naming => "naming",
            Self::Structured => "structured",
            Self::Resource => "resource",
            Self::FaultTolerant => "fault-tolerant",
            Self::Other => "other",
        })
    }
}

/// The network that an algorithm needs, with what it may assume of the ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// Any connected graph.
    Connected,
    /// A ring. Every node has two ports, even on rings of one and two.
    Ring,
    /// A ring on which [`Port::NEXT`](crate::Port::NEXT) points the same way everywhere.
    OrientedRing,
    /// A tree.
    Tree,
    /// A complete graph.
    Complete,
    /// A complete graph in which port `p` of node `x` leads to node `x + p + 1`, modulo n.
    Chordal,
    /// A complete bipartite graph with equal sides.
    Bipartite,
    /// A square torus whose ports are [`Port::EAST`](crate::Port::EAST), `WEST`, `SOUTH` and `NORTH`.
    Torus,
    /// A hypercube.
    Hypercube,
    /// A hypercube in which port `j` flips bit `j`.
    OrientedHypercube,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Connected => "connected graph",
            Self::Ring => "ring",
            Self::OrientedRing => "oriented ring",
            Self::Tree => "tree",
            Self::Complete => "complete graph",
            Self::Chordal => "complete graph with sense of direction",
            Self::Bipartite => "complete bipartite graph",
            Self::Torus => "oriented torus",
            Self::Hypercube => "hypercube",
            Self::OrientedHypercube => "oriented hypercube",
        })
    }
}

/// What an algorithm assumes of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Timing {
    /// Nothing: a message may take any finite time, and a timer may run out at any moment.
    Asynchronous,
    /// Timers outlast messages: one runs out only when no message is still on its way.
    Timeouts,
    /// Nodes read their [clocks](crate::Context::now), so timers run out just when they are due.
    Clocks,
    /// Lockstep: all initiators start in tick 0, and each message takes exactly one tick.
    Synchronous,
}

/// Which nodes an algorithm lets start by themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Starters {
    /// Any, so long as there is one.
    Any,
    /// Exactly this many.
    Exactly(usize),
    /// Every node.
    All,
}

/// A property that the collector verifies from the nodes' [`Outcome`](crate::Outcome)s.
///
/// Later releases add variants, so match with a wildcard. The collector has none, and so cannot
/// compile with one that it does not judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Promise {
    /// The run comes to an end, and no handler panics. Every run is held to this; promise it where
    /// there is nothing else to verify. Beside [`Agreement`](Self::Agreement) or
    /// [`Validity`](Self::Validity), it also has every live node give an output.
    Termination,
    /// Exactly one node leads, it is this one, every node knows, and none changes its mind.
    Leader(Winner),
    /// The same, but only of each node's last decision: nodes may change their minds on the way.
    EventualLeader(Winner),
    /// The one node that starts decides that it leads. The others need not decide, but those that
    /// do agree with it.
    InitiatorDecides,
    /// No two nodes ever name different leaders for one term, whether or not they crash.
    OneLeaderATerm,
    /// No two nodes ever hold valid leases at once, and each lease has a higher token than the last.
    OneLeaseAtATime,
    /// The nodes' parents form a spanning tree.
    SpanningTree,
    /// They form the spanning tree of least weight.
    MinimumSpanningTree,
    /// A message crosses every link, as it must where nodes know nothing of the whole network.
    EveryLinkUsed,
    /// Every node takes a name, and no two take the same.
    DistinctNames,
    /// The names are exactly the numbers from 0 to n - 1.
    CompactNames,
    /// Every node is informed of the source's payload.
    Broadcast,
    /// Each of the two starters learns the other's id.
    Rendezvous,
    /// All outputs are equal, and none changes, whether or not its node crashes.
    Agreement,
    /// Each output is some node's input.
    Validity,
    /// At most one node in the whole network eats at a time.
    Mutex,
    /// The two ends of a link never use its resource at the same time.
    Exclusion,
    /// Every node that is hungry gets to eat or drink.
    EveryRequestServed,
    /// Every node that starts has a meal, and none stops being hungry without one.
    EveryStarterEats,
    /// While a node is hungry, each neighbour begins at most one meal. This counts from when the
    /// node's message of kind `request` arrives, or from its hunger if it sends that neighbour none.
    OvertakenOnce,
}

/// Which node an election must choose. Nodes that crashed are out of the running.
///
/// Later releases add variants, so match with a wildcard. The collector has none, and so cannot
/// compile with one that it does not judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Winner {
    /// The highest id among the nodes that started by themselves.
    HighestInitiator,
    /// The lowest id among them.
    LowestInitiator,
    /// The highest among them and any others that choose to stand: no initiator is higher.
    HighestCandidate,
    /// Likewise the lowest: no initiator is lower.
    LowestCandidate,
    /// The highest id of all.
    Highest,
    /// The lowest id of all.
    Lowest,
    /// Any node that started by itself.
    AnyInitiator,
    /// Any node.
    Any,
}

impl fmt::Display for Winner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::HighestInitiator => "the highest initiator",
            Self::LowestInitiator => "the lowest initiator",
            Self::HighestCandidate => "the highest candidate",
            Self::LowestCandidate => "the lowest candidate",
            Self::Highest => "the highest id",
            Self::Lowest => "the lowest id",
            Self::AnyInitiator => "an initiator",
            Self::Any => "any node",
        })
    }
}
