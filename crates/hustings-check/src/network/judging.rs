//! Checking one state of the search against the promises that the collector verifies.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::{HashMap, HashSet};
use hustings_core::{
    Bound, Ending, Event, Facts, Happening, Observer, Promise, Protocol, Quantity, Spec, Tally,
    Ticks, Traffic,
};
use hustings_metrics::{Collector, Conclusion, Judge, Standing, misspelt_kind};

use super::Scenario;
use super::steps::{Local, Steps};

pub(super) struct Referee<'a> {
    scenario: &'a Scenario<'a>,
    judge: Judge<'a>,
    /// The standings that are known to be in order midway. Very many states share each.
    cleared: HashSet<Box<[u32]>>,
    /// For an endless algorithm, whether a run may be stopped at these standings.
    ends: HashMap<Box<[u32]>, bool>,
    asked: Vec<u32>,
    /// A quantity that a run turned out to have a bound on, and that was not being counted.
    pub(super) uncounted: Option<Quantity>,
}

impl<'a> Referee<'a> {
    pub(super) fn new(scenario: &'a Scenario<'a>) -> Self {
        let judge = Judge::new(scenario.network, scenario.spec);
        let (cleared, ends, asked) = Default::default();
        Self { scenario, judge, cleared, ends, asked, uncounted: None }
    }

    pub(super) fn memory(&self) -> usize {
        let keys = (self.cleared.len() + self.ends.len()) * (size_of_val(&*self.asked) + 24);
        self.cleared.allocation_size() + self.ends.allocation_size() + keys
    }

    /// Whether nothing is wrong yet with nodes whose standings have these numbers.
    #[inline]
    pub(super) fn clears<P: Protocol>(
        &mut self,
        steps: &Steps<'_, P>,
        standings: impl Iterator<Item = u32>,
    ) -> bool {
        self.asked.clear();
        self.asked.extend(standings);
        if self.cleared.contains(&*self.asked) {
            return true;
        }
        let standings: Vec<_> = self.asked.iter().map(|&at| steps.standings[at].clone()).collect();
        self.judge.midway(&standings).violations.is_empty()
            && self.cleared.insert(self.asked.as_slice().into())
    }

    /// Whether a run may end with the nodes in these states.
    pub(super) fn may_end<P: Protocol>(&self, steps: &Steps<'_, P>, locals: &[u32]) -> bool {
        let standing = |&local: &u32| steps.standings[steps.locals[local].standing].clone();
        let standings: Vec<Standing> = locals.iter().map(standing).collect();
        let findings = self.judge.at_rest(&standings);
        findings.violations.is_empty() && findings.stalls.is_empty()
    }

    /// The same for an endless run, of whose every state this is asked.
    pub(super) fn may_stop<P: Protocol>(&mut self, steps: &Steps<'_, P>, locals: &[u32]) -> bool {
        self.asked.clear();
        self.asked.extend(locals.iter().map(|&local| steps.locals[local].standing));
        self.ends.get(&*self.asked).copied().unwrap_or_else(|| {
            let may_end = self.may_end(steps, locals);
            self.ends.insert(self.asked.as_slice().into(), may_end);
            may_end
        })
    }

    pub(super) fn has_seen_an_end(&self) -> bool {
        self.ends.values().any(|&may_end| may_end)
    }

    /// Whether a run that ends with these ledgers, and these values of the quantities that are
    /// counted, kept to its bounds. A collector is told what the ledgers hold, and no delays, so it
    /// passes over the bounds on time.
    pub(super) fn affords<P: Protocol>(
        &mut self,
        steps: &Steps<'_, P>,
        locals: &[u32],
        (counted, values): (&[Quantity], &[u32]),
    ) -> bool {
        let Scenario { network, bounds: Some(bounds), .. } = *self.scenario else { return true };
        // Like a crash, a restart excuses a run from the lower limits.
        let is_hurt = |local: &Local<P>| steps.standings[local.standing].has_crashed();
        let whole = !locals.iter().any(|&local| is_hurt(&steps.locals[local]));
        let mut spec = Spec::new(self.scenario.spec.name);
        let on_links = Some(Promise::EveryLinkUsed).filter(|&each| self.scenario.promises(each));
        spec.promises.extend(on_links);
        let mut collector = Collector::new(spec, Arc::clone(network));
        let mut tally = Tally {
            used_ports: vec![false; 2 * network.edges()],
            by_node: vec![Traffic::default(); network.nodes()],
            ..Tally::default()
        };
        for local in locals.iter().map(|&local| &steps.locals[local]) {
            let Some(ledger) = &local.ledger else { continue };
            let own =
                [(local.life.has_started(), Happening::Start), (is_hurt(local), Happening::Crash)];
            let own = own.into_iter().filter_map(|(happened, what)| happened.then_some(what));
            for what in own.chain(ledger.figures.iter().cloned().map(Happening::Report)) {
                collector.observe(&Event::new(Ticks(0), local.node, what));
            }
            for port in &ledger.used {
                tally.used_ports[network.slots(local.node).start + port.index()] = true;
            }
        }
        let end = Conclusion {
            seed: 0,
            ending: Ending::Quiescent,
            tally,
            virtual_time: None,
            until: None,
            settles: None,
            wall_time: Duration::ZERO,
            trace_hash: None,
        };
        let mut on_messages = Vec::new();
        let others = |facts: &Facts| {
            let others;
            (on_messages, others) = bounds(facts).into_iter().partition(is_on_messages);
            others
        };
        // A kind that any step has sent is spelt right, whether or not this run sent it.
        let has_sent = |&local: &u32| steps.locals[local].ledger.as_ref().is_some_and(|it| it.sent);
        let sent =
            if whole && locals.iter().any(has_sent) { &steps.observed.kinds[..] } else { &[] };
        let report = collector.report(end, others);
        // Only the bounds are in question here, and the ledgers do not show who is up again.
        (report.is_ok() || !whole && report.bounds.iter().all(|check| check.held))
            && on_messages.iter().all(|bound| {
                if misspelt_kind(bound, self.scenario.spec, sent).is_some() {
                    return false;
                }
                let Some(index) = counted.iter().position(|&each| each == bound.quantity) else {
                    self.uncounted = Some(bound.quantity);
                    return false;
                };
                let value = u128::from(values[index]);
                if whole { bound.allows(value) } else { value <= bound.most }
            })
    }
}

pub(super) fn is_on_messages(bound: &Bound) -> bool {
    matches!(bound.quantity, Quantity::Messages | Quantity::Kind(_) | Quantity::Kinds(_))
}

/// Whether a message of `kind` adds to `quantity`, which is one of messages.
pub(super) fn adds_to(quantity: Quantity, kind: &str) -> bool {
    quantity == Quantity::Messages || quantity.kinds().contains(&kind)
}
