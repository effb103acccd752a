//! When a message arrives, if it does, and when a timer runs out.

use hustings_core::{Purpose, Random, Ticks};

use crate::{Delay, Links, Plan};

pub(crate) struct Transit {
    delay: Delay,
    delays: Random,
    loss: f64,
    losses: Random,
    /// For each slot, when the last message sent from it arrives. Empty if none need wait for it.
    last_arrivals: Vec<u128>,
}

impl Transit {
    pub(crate) fn new(plan: &Plan) -> Self {
        let ordered_anyway = matches!(plan.delay, Delay::None | Delay::Fixed(_));
        let queueing = plan.links == Links::Fifo && !ordered_anyway;
        Self {
            delay: plan.delay,
            delays: Random::new(plan.seed, Purpose::Delays, 0),
            loss: plan.loss,
            losses: Random::new(plan.seed, Purpose::Faults, 0),
            last_arrivals: vec![0; if queueing { 2 * plan.network.edges() } else { 0 }],
        }
    }

    /// When a message that leaves `slot` now arrives. The caller keeps equal times in order.
    #[inline]
    pub(crate) fn arrival(&mut self, now: Ticks, slot: usize) -> Option<Ticks> {
        if self.loss > 0.0 && self.losses.unit() <= self.loss {
            return None;
        }
        let mut arrival = now.0 + u128::from(self.delay.sample(&mut self.delays));
        if let Some(last) = self.last_arrivals.get_mut(slot) {
            arrival = arrival.max(*last);
            *last = arrival;
        }
        Some(Ticks(arrival).min(Ticks::HORIZON))
    }

    /// When a timer that is set now runs out, if ever.
    pub(crate) fn expiry(&mut self, now: Ticks, (least, most): (Ticks, Ticks)) -> Option<Ticks> {
        let extra = match u64::try_from(most.0.saturating_sub(least.0)).unwrap_or(u64::MAX) {
            0 => 0,
            spread => self.delays.below(spread.saturating_add(1)),
        };
        let expiry = Ticks(now.0.saturating_add(least.0).saturating_add(extra.into()));
        (expiry <= Ticks::HORIZON).then_some(expiry)
    }
}
