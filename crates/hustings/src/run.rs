//! The settings of a run.

mod faults;

use std::sync::Arc;
use std::time::Duration;

use hustings_core::{Script, Value};

use crate::faults::Fault;
use crate::{AnyAlgorithm, Clock, Delay, Ids, Initiators, Links, Ports, Refusal, Target, Topology};

/// One verified run: set it up, then `.await` it.
///
/// Awaiting makes each node a task of the current tokio runtime. Dropping that future ends them
/// all. [`inline`](Self::inline) gives the same run without tasks or a runtime.
///
/// ```
/// use hustings::{Initiators, Links, Run, algorithms::EchoExtinction};
///
/// let run = Run::new(EchoExtinction)
///     .topology("random:50,120".parse()?)
///     .initiators(Initiators::Ids(vec![5, 9]))
///     .delay("pareto:1ms".parse()?)
///     .links(Links::Reorder);
/// assert_eq!(run.inline()?.leader, Some(9));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a run does nothing until it is awaited"]
pub struct Run {
    pub(crate) algorithm: AnyAlgorithm,
    pub(crate) topology: Option<Topology>,
    pub(crate) ports: Ports,
    pub(crate) ids: Ids,
    pub(crate) inputs: Option<Vec<Value>>,
    pub(crate) elect: Elect,
    pub(crate) initiators: Option<Initiators>,
    pub(crate) starts: Vec<(Target, Duration)>,
    pub(crate) stagger: Duration,
    pub(crate) delay: Option<Delay>,
    pub(crate) links: Links,
    pub(crate) clock: Clock,
    pub(crate) seed: u64,
    pub(crate) faults: Vec<Fault>,
    pub(crate) loss: f64,
    pub(crate) duplicate: f64,
    pub(crate) chaos: bool,
    pub(crate) until: Option<Duration>,
    pub(crate) budget: Option<u64>,
    pub(crate) checked: bool,
    /// Whether a program is audited after this run. Many runs share one audit.
    pub(crate) audited: bool,
    pub(crate) script: Option<Arc<Script>>,
}

impl Run {
    /// A run of `algorithm` on its example topology, with a random seed, which the report shows.
    pub fn new(algorithm: impl Into<AnyAlgorithm>) -> Self {
        Self {
            algorithm: algorithm.into(),
            topology: None,
            ports: Ports::default(),
            ids: Ids::default(),
            inputs: None,
            elect: Elect::default(),
            initiators: None,
            starts: Vec::new(),
            stagger: Duration::ZERO,
            delay: None,
            links: Links::default(),
            clock: Clock::default(),
            // Short enough to retype, and for any reader of JSON to hold exactly.
            seed: rand::random::<u32>().into(),
            faults: Vec::new(),
            loss: 0.0,
            duplicate: 0.0,
            chaos: false,
            until: None,
            budget: None,
            checked: true,
            audited: true,
            script: None,
        }
    }

    /// Sets one of the algorithm's parameters from text.
    pub fn set(self, key: &str, value: &str) -> Result<Self, Refusal> {
        Ok(Self { algorithm: self.algorithm.set(key, value)?, ..self })
    }

    /// Runs on this topology.
    pub fn topology(self, topology: Topology) -> Self {
        Self { topology: Some(topology), ..self }
    }

    /// Numbers each node's ports in this way.
    pub fn ports(self, ports: Ports) -> Self {
        Self { ports, ..self }
    }

    /// Lays out the ids in this way. Anonymous nodes have none.
    pub fn ids(self, ids: Ids) -> Self {
        Self { ids, ..self }
    }

    /// Gives the nodes these inputs, in node order. By default the seed draws distinct numbers that
    /// are no node's id.
    ///
    /// A protocol reads its input as [`Input`](crate::protocol::Input). An invariant can read each
    /// node's output, and `AnyAlgorithm::judged_by` adds a judge.
    ///
    /// ```
    /// use hustings::Run;
    /// use hustings::protocol::{
    ///     Algorithm, Context, Input, Message, Port, Promise, Protocol, Spec, Starters, Value,
    /// };
    ///
    /// #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    /// struct Order(Value);
    ///
    /// impl Message for Order {
    ///     fn kind(&self) -> &'static str {
    ///         "order"
    ///     }
    /// }
    ///
    /// /// Holds its input until it has put something out.
    /// #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    /// struct Node(Option<Value>);
    ///
    /// impl Protocol for Node {
    ///     type Message = Order;
    ///
    ///     fn start(&mut self, cx: &mut Context<'_, Order>) {
    ///         if let Some(input) = self.0.take() {
    ///             cx.output(&input);
    ///             cx.send_all(Order(input));
    ///         }
    ///     }
    ///
    ///     fn receive(&mut self, port: Port, order: Order, cx: &mut Context<'_, Order>) {
    ///         if self.0.take().is_some() {
    ///             cx.output(&order.0);
    ///             cx.send_except(port, order);
    ///         }
    ///     }
    /// }
    ///
    /// /// Everyone takes the input of the node that starts.
    /// #[derive(Clone)]
    /// struct Dictator;
    ///
    /// impl Algorithm for Dictator {
    ///     type Knows = Input;
    ///     type Node = Node;
    ///
    ///     fn spec(&self) -> Spec {
    ///         let promises = [Promise::Agreement, Promise::Validity, Promise::Termination];
    ///         let spec = Spec::new("dictator").starters(Starters::Exactly(1));
    ///         promises.into_iter().fold(spec, Spec::promise)
    ///     }
    ///
    ///     fn node(&self, Input(input): Input) -> Node {
    ///         Node(Some(input))
    ///     }
    /// }
    ///
    /// fn main() -> Result<(), hustings::Error> {
    ///     let run = Run::new(Dictator).topology("ring:3".parse()?).inputs(["a", "b", "c"]);
    ///     assert!(run.check().execute()?.is_ok());
    ///     Ok(())
    /// }
    /// ```
    pub fn inputs(self, inputs: impl IntoIterator<Item: serde::Serialize>) -> Self {
        Self { inputs: Some(inputs.into_iter().map(|input| Value::new(&input)).collect()), ..self }
    }

    /// Favours the highest or the lowest id.
    pub fn elect(self, elect: Elect) -> Self {
        Self { elect, ..self }
    }

    /// Tells these nodes to start.
    pub fn initiators(self, initiators: Initiators) -> Self {
        Self { initiators: Some(initiators), ..self }
    }

    /// Tells a node to start at `time`. Unless [`initiators`](Self::initiators) are given too, or the
    /// algorithm needs every node to start, only the nodes that are told in this way do.
    pub fn start(mut self, node: impl Into<Target>, time: Duration) -> Self {
        self.starts.push((node.into(), time));
        self
    }

    /// Tells each initiator to start at a random time within this span, by when it may be a relay.
    /// Without it, all start before any message arrives.
    pub fn stagger(self, stagger: Duration) -> Self {
        Self { stagger, ..self }
    }

    /// Delays messages by this law. The default is uniform from 1 to 10 ms.
    pub fn delay(self, delay: Delay) -> Self {
        Self { delay: Some(delay), ..self }
    }

    /// Uses links of this kind.
    pub fn links(self, links: Links) -> Self {
        Self { links, ..self }
    }

    /// Runs by this clock.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Takes every random choice from this seed. On the virtual clock it fixes the whole run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Stops the run at `time`. An endless algorithm is judged there: by default at the time that its
    /// [`Spec`](crate::protocol::Spec::endless) gives, or at twice that of the last fault if later.
    pub fn until(self, time: Duration) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Gives up after this many messages and timeouts. The default is a million, plus twice the
    /// algorithm's bound, plus a thousand for each node and each link (more, if there are many meals
    /// or an endless run is long).
    pub fn budget(self, budget: u64) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Runs although the algorithm's needs are not met, to watch it fail.
    pub fn unchecked(self) -> Self {
        Self { checked: false, ..self }
    }

    /// Whether all who are told to start are told at time zero.
    pub(crate) fn starts_at_once(&self) -> bool {
        self.stagger.is_zero() && self.starts.iter().all(|start| start.1.is_zero())
    }

    pub(crate) fn unaudited(self) -> Self {
        Self { audited: false, ..self }
    }
}

/// Which end of the order of ids an election favours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Elect {
    /// The highest, as the algorithms are written.
    #[default]
    Highest,
    /// The lowest: the nodes are shown their ids in reverse order. Synchronous algorithms, which
    /// compute with ids, always elect the lowest.
    Lowest,
}

hustings_core::choices!(Elect, "order", { "highest" => Highest, "lowest" => Lowest });
