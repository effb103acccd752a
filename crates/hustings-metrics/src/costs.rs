//! What a run cost, compared with the algorithm's bounds.

use std::collections::{BTreeMap, HashSet};

use hustings_core::{Bound, Facts, Measured, Quantity, Spec, Tally, Ticks};
use hustings_topology::Network;

use crate::BoundCheck;
use crate::scene::listed;

/// The figures that nodes reported under one name.
#[derive(Debug, Default)]
pub(crate) struct Gauge {
    summary: Measured,
    values: HashSet<u64>,
}

impl Gauge {
    pub(crate) fn add(&mut self, value: u64) {
        self.summary.count += 1;
        self.summary.distinct += u64::from(self.values.insert(value));
        self.summary.sum = self.summary.sum.saturating_add(value);
        self.summary.peak = self.summary.peak.max(value);
    }
}

/// What the collector measures for itself, beside the driver's tally.
#[derive(Debug, Default)]
pub(crate) struct Costs {
    pub(crate) first_start: Option<Ticks>,
    pub(crate) last_start: Ticks,
    pub(crate) last_result: Option<Ticks>,
    pub(crate) rounds: Gauge,
    pub(crate) measures: BTreeMap<&'static str, Gauge>,
}

impl Costs {
    pub(crate) fn facts(&self, network: &Network, initiators: impl Iterator<Item = u64>) -> Facts {
        let (k, lowest) = initiators.fold((0, u64::MAX), |(k, lowest), id| (k + 1, id.min(lowest)));
        let mut facts = Facts::new(network.nodes() as u64, network.edges() as u64, k.max(1));
        facts.lowest_initiator = if k == 0 { 0 } else { lowest };
        facts.rounds = self.rounds.summary;
        facts.measures = self.measures.iter().map(|(&name, gauge)| (name, gauge.summary)).collect();
        facts
    }

    /// Holds the run to `bound`, or says why its quantity has no value. A run that was cut short is
    /// held to the upper limit alone.
    pub(crate) fn check(
        &self,
        bound: Bound,
        tally: &Tally,
        whole: bool,
    ) -> Result<BoundCheck, Unmeasured> {
        let value = self.value(bound.quantity, tally)?;
        let held = if whole { bound.allows(value) } else { value <= bound.most };
        let Bound { quantity, least, most, .. } = bound;
        Ok(BoundCheck { quantity, value, least, most, held })
    }

    fn value(&self, quantity: Quantity, tally: &Tally) -> Result<u128, Unmeasured> {
        let counts = tally.by_kind.iter().map(|(kind, count)| (kind, u128::from(count)));
        match quantity {
            Quantity::Messages => Ok(counts.map(|(_, count)| count).sum()),
            Quantity::Kind(_) | Quantity::Kinds(_) => {
                let named = counts.filter(|(kind, _)| quantity.kinds().contains(kind));
                Ok(named.map(|(_, count)| count).sum())
            }
            Quantity::TimeFromFirstStart => {
                self.delays_since(self.first_start.unwrap_or_default(), tally)
            }
            Quantity::TimeFromLastStart => self.delays_since(self.last_start, tally),
            Quantity::LastTick => {
                tally.longest_delay.map(|_| tally.last_delivery.0).ok_or(Unmeasured::Untimed)
            }
            Quantity::Peak(name) => {
                let gauge = self.measures.get(name).ok_or(Unmeasured::Unreported)?;
                Ok(gauge.summary.peak.into())
            }
        }
    }

    fn delays_since(&self, start: Ticks, tally: &Tally) -> Result<u128, Unmeasured> {
        let longest = tally.longest_delay.filter(|&longest| longest > Ticks(0));
        let longest = longest.ok_or(Unmeasured::Untimed)?;
        let end = self.last_result.ok_or(Unmeasured::Unreported)?;
        Ok(end.0.saturating_sub(start.0).div_ceil(longest.0))
    }
}

/// Why a quantity has no value in a run.
pub(crate) enum Unmeasured {
    /// It is a time, and the run has no message delays to count it in.
    Untimed,
    /// No node reported what it is taken from.
    Unreported,
}

/// Tells of a kind of message that `bound` names, but that is neither among those `sent` nor one
/// that `spec` calls optional. Its count of zero would keep any upper limit.
pub fn misspelt_kind(bound: &Bound, spec: &Spec, sent: &[&str]) -> Option<String> {
    let is_unknown = |kind: &&&str| !sent.contains(kind) && !spec.optional_kinds.contains(kind);
    // With no messages at all, zero is right however the kind is spelt.
    let kind = bound.quantity.kinds().iter().find(is_unknown).filter(|_| !sent.is_empty())?;
    Some(format!(
        "a bound names the kind `{kind}`, but the run sent only {}; \
         correct it, or list it in `Spec::optional_kinds`",
        listed("kind", sent)
    ))
}

/// Names the links that no message crossed, if there are any.
pub(crate) fn unused_links(network: &Network, tally: &Tally) -> Option<String> {
    let used = |node, port: usize| tally.used_ports[network.slots(node).start + port];
    let mut unused = network
        .links()
        .filter(|link| !link.ends.iter().any(|end| used(end.node(), end.port().index())))
        .map(|link| link.ends.map(|end| network.name(end.node())))
        .map(|[a, b]| format!("{a}-{b}"))
        .peekable();
    unused.peek()?;
    Some(format!("no message crossed {}", listed("link", unused)))
}
