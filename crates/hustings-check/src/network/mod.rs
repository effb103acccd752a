//! A network of [`Protocol`] machines, as a [`Model`](crate::Model).

mod faults;
mod judging;
mod numbered;
mod overtaking;
mod steps;
mod successors;
mod system;

use std::fmt;
use std::sync::Arc;

use hustings_core::{Bound, Facts, Promise, Protocol, Quantity, Script, Spec, Ticks};
use hustings_topology::Network;

pub use self::faults::Fault;
use self::judging::is_on_messages;
use self::system::System;
use crate::{Limit, Limits, Verdict, explore};

/// Starvation is looked for at so many nodes, the first in the network's order.
pub const WATCHED_FOR_HUNGER: usize = u64::BITS as usize;

type Bounds<'a> = dyn Fn(&Facts) -> Vec<Bound> + 'a;

/// A network, and what may happen on it.
pub struct Scenario<'a> {
    /// The nodes and links.
    pub network: &'a Arc<Network>,
    /// What the algorithm assumes and promises.
    pub spec: &'a Spec,
    /// The algorithm's bounds, if each run that comes to rest is to be held to them.
    pub bounds: Option<&'a Bounds<'a>>,
    /// Who starts.
    pub starts: Starts,
    /// Whether messages may overtake on a link.
    pub reorder: bool,
    /// Whether any message may be lost.
    pub lossy: bool,
    /// Whether one message of each node may arrive twice.
    pub duplicating: bool,
    /// What else may go wrong.
    pub faults: Vec<Fault>,
    /// Further faults, of which at most one happens in a run.
    pub chaos: Vec<Fault>,
    /// No timer runs out beyond this. Where nodes read their clocks, faults end by half of it.
    pub until: Option<Ticks>,
    /// Unless nodes read their clocks, a run is followed until one enters a later term than this.
    pub terms: u64,
    /// A run is followed until a node begins a later round than this.
    pub rounds: u32,
    /// A draw gives at most so many of its values: the highest, and the lowest others.
    pub draws: u64,
    /// Where each search gives up.
    pub limits: Limits,
    /// Hears now and then how many states have been searched.
    pub progress: &'a dyn Fn(u64),
}

impl fmt::Debug for Scenario<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scenario").field("algorithm", &self.spec.name).finish_non_exhaustive()
    }
}

/// Which nodes may start by themselves. Each does so at any moment at which it can.
#[derive(Clone, Debug)]
pub struct Starts {
    /// The nodes, by index.
    pub candidates: Vec<usize>,
    /// So many start, unless messages make relays of them first.
    pub least: usize,
    /// No more than so many do.
    pub most: usize,
    /// Whether all else waits until the `least` have started.
    pub together: bool,
}

/// What a [`survey`] found.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// A run that goes wrong.
    pub counterexample: Option<Script>,
    /// The limit that ended a search early.
    pub limit: Option<Limit>,
    /// How many states the network has.
    pub states: u64,
    /// How many steps lead between them.
    pub steps: u64,
    /// How many steps from the beginning the search got.
    pub depth: u32,
    /// Whether any run ends or, if the algorithm is endless, comes to where it could be stopped.
    pub rests: bool,
    /// How many states lie just beyond the last round or term, and were not followed.
    pub cut: u64,
    /// What the handlers were seen to do.
    pub observed: Observed,
    /// How many states there are with the counts of messages in them, if that search was made.
    pub tallied_states: Option<u64>,
}

/// What any handler did in any step of a search.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// The most values that a draw was from.
    pub widest_draw: u64,
    /// Whether one set a timer.
    pub timers: bool,
    /// Whether one gave an output.
    pub outputs: bool,
    /// Whether one read its clock.
    pub read_clock: bool,
    /// Whether one began a round beyond the last.
    pub later_round: bool,
    /// Whether one entered a term beyond the last.
    pub later_term: bool,
    /// The kinds of message that were sent.
    pub kinds: Vec<&'static str>,
}

/// Searches every run of `machines` that `scenario` allows.
///
/// The first search counts no messages, so that a run that goes round in a circle is seen to. If it
/// finds nothing, a second makes the counts part of the state, and holds them to the bounds.
pub fn survey<P: Protocol>(scenario: &Scenario<'_>, machines: &[P]) -> Survey {
    let (first, _) = search(scenario, machines, None);
    let unfinished = first.counterexample.is_some() || first.limit.is_some();
    let facts = Facts::new(scenario.network.nodes() as u64, scenario.network.edges() as u64, 1);
    let Some(bounds) = scenario.bounds.map(|bounds| bounds(&facts)) else { return first };
    let claims = !bounds.is_empty() || scenario.promises(Promise::EveryLinkUsed);
    if unfinished || scenario.spec.endless.is_some() || !(first.rests && claims) {
        return first;
    }
    // Each count multiplies the states, so only those with a bound are kept. Other facts may bring
    // other bounds, and then the search begins again.
    let mut counted: Vec<_> =
        bounds.into_iter().filter(is_on_messages).map(|it| it.quantity).collect();
    loop {
        match search(scenario, machines, Some(&counted)) {
            (_, Some(uncounted)) => counted.push(uncounted),
            (Survey { counterexample, limit, states, .. }, None) => {
                return Survey { counterexample, limit, tallied_states: Some(states), ..first };
            }
        }
    }
}

/// One search, and any quantity that it stopped for want of counting.
fn search<P: Protocol>(
    scenario: &Scenario<'_>,
    machines: &[P],
    counted: Option<&[Quantity]>,
) -> (Survey, Option<Quantity>) {
    let mut system = System::new(scenario, machines, counted);
    let found = explore(&mut system, scenario.limits);
    let (counterexample, limit) = match found.verdict {
        Verdict::Ok => (None, None),
        Verdict::Violated(run) => (Some(system.script(&run.steps, &run.cycle)), None),
        Verdict::Incomplete(limit) => (None, Some(limit)),
    };
    let survey = Survey {
        counterexample,
        limit,
        states: found.states,
        steps: found.steps,
        depth: found.depth,
        rests: found.at_rest > 0 || system.referee.has_seen_an_end(),
        cut: found.cut,
        observed: system.steps.observed,
        tallied_states: None,
    };
    (survey, system.referee.uncounted)
}

impl Scenario<'_> {
    fn promises(&self, promise: Promise) -> bool {
        self.spec.promises.contains(&promise)
    }

    fn all_faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().chain(&self.chaos)
    }

    /// Whether things may still go wrong at this time.
    fn is_early(&self, time: Ticks) -> bool {
        self.until.is_none_or(|until| time.0 <= until.0 / 2)
    }
}
