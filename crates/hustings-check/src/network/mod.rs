//! A network of [`Protocol`] machines, as a [`Model`](crate::Model).

mod faults;
mod judging;
mod numbered;
mod overtaking;
mod scenario;
mod steps;
mod successors;
mod system;

use hustings_core::{Facts, Promise, Protocol, Quantity, Script};

pub use self::faults::Fault;
use self::judging::is_on_messages;
pub use self::scenario::{Scenario, Starts, WATCHED_FOR_HUNGER};
pub use self::steps::Observed;
use self::system::System;
use crate::{Limit, Verdict, explore};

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
