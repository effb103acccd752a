//! An algorithm whose type is forgotten, so that it can be chosen by name.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use hustings_core::{Algorithm, Bound, Ending, Facts, Instance, Knowledge, Spec};
use hustings_core::{Protocol, Quantity, Refusal, Starters, Timing};
use hustings_runtime::{Plan, Record, run_live, simulate, simulate_inline};
use hustings_topology::Network;

use crate::boxed::AnyMachine;
use crate::knows::Knows;
use crate::program::Judge;
use crate::{Clock, Program};

/// Any [`Algorithm`], as the [`catalogue`](crate::catalogue) holds them. It is cheap to clone.
#[derive(Clone)]
pub struct AnyAlgorithm(pub(crate) Arc<dyn Erased>);

impl AnyAlgorithm {
    /// Its name, what it needs and what it promises.
    pub fn spec(&self) -> Spec {
        self.0.spec()
    }

    /// How a command line names it: by its name, or with `--exec`.
    pub fn arguments(&self) -> String {
        self.0.arguments()
    }

    /// Whether its nodes cannot read ids.
    pub fn is_anonymous(&self) -> bool {
        !self.0.knows().ids
    }

    /// All that it assumes, each as a short phrase.
    pub fn needs(&self) -> Vec<String> {
        let (spec, knows) = (self.spec(), self.0.knows());
        let starters = match spec.starters {
            Starters::Exactly(1) => "one initiator".to_owned(),
            Starters::Exactly(count) => format!("{count} initiators"),
            _ => "all initiate".to_owned(),
        };
        let needs = [
            (spec.shape.to_string(), true),
            ("ids".to_owned(), knows.ids),
            ("n".to_owned(), knows.size),
            ("weights".to_owned(), knows.weights),
            ("inputs".to_owned(), knows.input),
            ("the diameter".to_owned(), knows.diameter),
            ("FIFO".to_owned(), spec.fifo),
            ("synchrony".to_owned(), spec.timing == Timing::Synchronous),
            ("timeouts".to_owned(), spec.timing == Timing::Timeouts),
            ("clocks".to_owned(), spec.timing == Timing::Clocks),
            (starters, spec.starters != Starters::Any),
        ];
        needs.into_iter().filter_map(|(need, needed)| needed.then_some(need)).collect()
    }

    /// The most messages that a run with these facts may send, unless that rests on what nodes report.
    pub(crate) fn fixed_bound(&self, facts: &Facts) -> Option<u128> {
        self.bound_reporting(facts, [1, 1000])
    }

    /// The most messages, if they are the same whichever of two `values` nodes report for each figure.
    pub(crate) fn bound_reporting(&self, facts: &Facts, values: [u64; 2]) -> Option<u128> {
        let [first, second] = values.map(|value| {
            let bounds = self.0.bounds(&facts.reporting(value)).into_iter();
            bounds.filter(|it| it.quantity == Quantity::Messages).map(|it| it.most).min()
        });
        first.filter(|_| first == second)
    }

    /// The same algorithm with one of its [`Spec::parameters`] set from text.
    pub fn set(&self, key: &str, value: &str) -> Result<Self, Refusal> {
        let Spec { name, parameters, .. } = self.spec();
        let keys: Vec<_> = parameters.iter().map(|each| (each.name, each.name)).collect();
        self.0.set(Refusal::choose(&format!("{name} parameter"), key, &keys)?, value)
    }
}

impl<A: Algorithm> From<A> for AnyAlgorithm {
    fn from(algorithm: A) -> Self {
        Self(Arc::new(Typed { algorithm }))
    }
}

impl fmt::Debug for AnyAlgorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AnyAlgorithm").field(&self.spec().name).finish()
    }
}

/// All that is done with an algorithm's types.
pub(crate) trait Erased: Send + Sync {
    fn spec(&self) -> Spec;
    fn knows(&self) -> Knows;
    fn bounds(&self, facts: &Facts) -> Vec<Bound>;
    fn set(&self, key: &str, value: &str) -> Result<AnyAlgorithm, Refusal>;
    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal>;
    fn run_inline(&self, plan: Plan) -> Record;
    fn run_tasks(&self, plan: Plan, clock: Clock) -> Running;
    fn boxed(&self, network: &Network) -> Result<Vec<AnyMachine>, Ending>;

    fn arguments(&self) -> String {
        self.spec().name.to_owned()
    }

    fn program(&self) -> Option<&Program> {
        None
    }

    fn judge(&self) -> Option<&Judge> {
        None
    }

    /// What a problem asks of it, if it is held to one in place of its own promises.
    fn demands(&self) -> Option<Demands> {
        None
    }
}

/// What a run must know of the problem that its algorithm is held to.
#[derive(Clone, Copy)]
pub(crate) struct Demands {
    /// Whether it is about a leader, whom a fault can name.
    pub(crate) elects: bool,
    pub(crate) no_timers: bool,
}

pub(crate) type Running = BoxFuture<'static, Option<Record>>;

#[derive(Clone)]
struct Typed<A: Algorithm> {
    algorithm: A,
}

pub(crate) fn boxed_all<P: Protocol>(machines: Vec<P>) -> Vec<AnyMachine> {
    machines.into_iter().map(AnyMachine::new).collect()
}

pub(crate) fn run_tasks<P: Protocol>(machines: Vec<P>, plan: Plan, clock: Clock) -> Running {
    match clock {
        // Tokio has no clock in a browser.
        _ if cfg!(target_family = "wasm") => ready(None).boxed(),
        Clock::Virtual => simulate(plan, machines),
        Clock::Real => run_boxed_live(plan, boxed_all(machines)),
    }
}

/// Not generic, so that tokio's tasks and channels are compiled once.
fn run_boxed_live(plan: Plan, machines: Vec<AnyMachine>) -> Running {
    run_live(plan, machines).boxed()
}

impl<A: Algorithm> Erased for Typed<A> {
    fn spec(&self) -> Spec {
        self.algorithm.spec()
    }

    fn knows(&self) -> Knows {
        Knows {
            ids: A::Knows::IDS,
            size: A::Knows::SIZE,
            neighbours: A::Knows::NEIGHBOURS,
            weights: A::Knows::WEIGHTS,
            input: A::Knows::INPUT,
            diameter: A::Knows::DIAMETER,
        }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        self.algorithm.bounds(facts)
    }

    fn set(&self, key: &str, value: &str) -> Result<AnyAlgorithm, Refusal> {
        let mut changed = self.clone();
        changed.algorithm.set(key, value)?;
        Ok(AnyAlgorithm(Arc::new(changed)))
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        self.algorithm.admit(instance)
    }

    fn run_inline(&self, plan: Plan) -> Record {
        match machines(&self.algorithm, &plan.network) {
            // For a browser, one copy of the loop serves all algorithms.
            Ok(machines) if cfg!(target_family = "wasm") => {
                simulate_inline(plan, boxed_all(machines))
            }
            Ok(machines) => simulate_inline(plan, machines),
            Err(ending) => ending.into(),
        }
    }

    fn run_tasks(&self, plan: Plan, clock: Clock) -> Running {
        match machines(&self.algorithm, &plan.network) {
            Ok(machines) => run_tasks(machines, plan, clock),
            Err(ending) => ready(Some(ending.into())).boxed(),
        }
    }

    fn boxed(&self, network: &Network) -> Result<Vec<AnyMachine>, Ending> {
        machines(&self.algorithm, network).map(boxed_all)
    }
}

/// Every node in its first state, or the ending of a run in which making one panicked.
pub(crate) fn machines<A: Algorithm>(
    algorithm: &A,
    network: &Network,
) -> Result<Vec<A::Node>, Ending> {
    let mut machines = Vec::with_capacity(network.nodes());
    let make = |node| algorithm.node(A::Knows::learn(&network.surroundings(node)));
    let fill = || (0..network.nodes()).for_each(|node| machines.push(make(node)));

    match catch_unwind(AssertUnwindSafe(fill)) {
        Ok(()) => Ok(machines),
        Err(panic) => Err(Ending::panicked(machines.len(), &*panic)),
    }
}
